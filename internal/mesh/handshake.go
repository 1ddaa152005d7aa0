package mesh

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"

	"github.com/rondo-go/rondo/messages"
)

// WireVersion numbers the protocol. Workers with different versions refuse each other.
const WireVersion = 2

// anyWorker is dialled at a Join address, whose worker is not yet known.
const anyWorker = 0

var (
	errOtherWorker = errors.New("a different worker has the address")
	errSelf        = errors.New("the address is this worker's own")
	errNotYet      = errors.New("a job of this name has had a worker of this rank, and has yet to end or to go on without it")
)

// refusal is a disagreement between two ends that no retry will cure.
type refusal struct {
	reason messages.Welcome_Refusal
	text   string
}

func (r *refusal) Error() string { return r.text }

var refusalTexts = map[messages.Welcome_Refusal]string{
	messages.Welcome_REFUSAL_SECRET:    "the secrets differ: set the same RONDO_SECRET on every worker",
	messages.Welcome_REFUSAL_PLAINTEXT: "one end has encryption turned off: give every worker, and the rondo command, the same plaintext setting",
}

func refuse(reason messages.Welcome_Refusal) *refusal {
	if text, ok := refusalTexts[reason]; ok {
		return &refusal{reason, text}
	}
	return &refusal{reason, fmt.Sprintf("the request was not understood (%v): run the same build on every worker", reason)}
}

// identity is what one end brings to a handshake.
type identity struct {
	self      *messages.Worker
	version   uint32
	job       string
	key       []byte
	plaintext bool
}

// terms are the outcome of a handshake.
type terms struct {
	worker  uint64
	purpose messages.Hello_Purpose
	tls     bool
	// dialler is set on the listening end only.
	dialler *messages.Worker
	// eviction goes with the purpose of that name.
	eviction *messages.EvictionRequest
	// status may go with the purposes of that name.
	status *messages.StatusRequest
	// founding is what the dialler says of itself. See [Gate].
	founding bool
	// address is the listener's, on the dialling end.
	address string
}

// introduce is the dialling end of a handshake. It asks for the given terms;
// the listener may add TLS.
func (id identity) introduce(conn io.ReadWriter, ask terms) (terms, error) {
	t := newTranscript(conn, id.key)
	var greeting messages.Greeting
	if err := t.receive(&greeting); err != nil {
		return terms{}, err
	}
	switch {
	case greeting.Worker == 0:
		return terms{}, fmt.Errorf("%w: the greeting names no worker", errMalformed)
	case ask.worker != anyWorker && greeting.Worker != ask.worker:
		return terms{}, errOtherWorker
	case ask.worker == anyWorker && greeting.Worker == id.self.Id:
		return terms{}, errSelf
	}
	ask.worker = greeting.Worker
	// The Hello goes out even in vain, so that the listener can log why.
	err := t.sendProven(id.hello(ask))
	if mismatch := id.compare(greeting.WireVersion, greeting.Job); mismatch != nil {
		return terms{}, mismatch
	}
	if err != nil {
		return terms{}, err
	}
	welcome, err := awaitWelcome(t)
	ask.tls = welcome.GetTls()
	ask.address = welcome.GetAddress()
	return ask, err
}

func (id identity) hello(ask terms) *messages.Hello {
	return &messages.Hello{
		WireVersion: id.version,
		Job:         []byte(id.job),
		From:        id.self,
		To:          ask.worker,
		Purpose:     ask.purpose,
		Tls:         ask.tls,
		Plaintext:   id.plaintext,
		Nonce:       nonce(),
		Eviction:    ask.eviction,
		Status:      ask.status,
		Founding:    ask.founding,
	}
}

func awaitWelcome(t *transcript) (*messages.Welcome, error) {
	var welcome messages.Welcome
	if err := t.receive(&welcome); err != nil {
		return nil, err
	}
	if welcome.Refusal == messages.Welcome_REFUSAL_NOT_YET {
		return nil, errNotYet
	}
	if welcome.Refusal != messages.Welcome_REFUSAL_NONE {
		return nil, refuse(welcome.Refusal)
	}
	proven, err := t.receiveProof()
	if err == nil && !proven {
		err = refuse(messages.Welcome_REFUSAL_SECRET)
	}
	return &welcome, err
}

// answer is the listening end of a handshake.
func (id identity) answer(conn io.ReadWriter, wantTLS bool, serves func(messages.Hello_Purpose) bool, gate Gate) (terms, error) {
	t := newTranscript(conn, id.key)
	greeting := &messages.Greeting{WireVersion: id.version, Job: []byte(id.job), Worker: id.self.Id, Nonce: nonce()}
	if err := t.send(greeting); err != nil {
		return terms{}, err
	}
	var hello messages.Hello
	if err := t.receive(&hello); err != nil {
		return terms{}, err
	}
	proven, err := t.receiveProof()
	if err != nil {
		return terms{}, err
	}
	if refused := id.judge(&hello, proven, serves(hello.Purpose)); refused != nil {
		_ = t.send(&messages.Welcome{Refusal: refused.reason}) // The dialler may not wait for it.
		return terms{}, refused
	}
	if hello.Founding && gate.Defers(hello.From) {
		_ = t.send(&messages.Welcome{Refusal: messages.Welcome_REFUSAL_NOT_YET})
		return terms{}, errNotYet
	}
	agreed := terms{worker: hello.From.Id, purpose: hello.Purpose, tls: wantTLS || hello.Tls, dialler: hello.From, eviction: hello.Eviction}
	agreed.status = hello.Status
	agreed.founding = hello.Founding
	return agreed, t.sendProven(&messages.Welcome{Tls: agreed.tls, Address: id.self.Address})
}

// judge looks at the job before the proof, because keys depend on both, and
// the wrong job would otherwise be reported as the wrong secret.
func (id identity) judge(hello *messages.Hello, proven, served bool) *refusal {
	switch mismatch := id.compare(hello.WireVersion, hello.Job); {
	case mismatch != nil:
		return mismatch
	case !proven:
		return refuse(messages.Welcome_REFUSAL_SECRET)
	case hello.Plaintext != id.plaintext:
		return refuse(messages.Welcome_REFUSAL_PLAINTEXT)
	case hello.To != id.self.Id, hello.From.GetId() == 0, !served:
		return refuse(messages.Welcome_REFUSAL_REQUEST)
	}
	return nil
}

func (id identity) compare(version uint32, job []byte) *refusal {
	switch {
	case version != id.version:
		return &refusal{messages.Welcome_REFUSAL_WIRE_VERSION, fmt.Sprintf(
			"its wire version is %d and this worker's is %d: build every worker with the same release of Rondo", version, id.version)}
	case string(job) != id.job:
		return &refusal{messages.Welcome_REFUSAL_JOB, fmt.Sprintf(
			"its job is %.64q and this worker's is %.64q: if they are meant to be one, give both the same RONDO_JOB, and otherwise other ports", job, id.job)}
	}
	return nil
}

func nonce() []byte { return []byte(rand.Text()) }
