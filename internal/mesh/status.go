package mesh

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/rondo-go/rondo/messages"
)

const (
	// statusWait is how long a worker is given to describe itself.
	statusWait = 500 * time.Millisecond
	// bulkyStatusWait is the same for a trace or for stacks.
	bulkyStatusWait = 2 * time.Second
	// maxContacts is how many other workers one that is in no view tells of.
	maxContacts = 4
	// statusDials is how many other workers are asked at a time.
	statusDials = 64
	// visitorID stands for a dialler that is no worker.
	visitorID = 1
)

// Describer is a Listener that can say what its worker is doing.
type Describer interface {
	// Describe returns what it has found out by the time that ctx ends. The request may be nil.
	Describe(ctx context.Context, request *messages.StatusRequest) *messages.WorkerStatus
}

// Visitor asks about a job from outside. Workers keep no note of it.
type Visitor struct {
	// Job may be empty, for whichever job the worker is in.
	Job, Secret string
	Plaintext   bool
	// Request is what Ask wants beyond the plain status. It may be nil.
	Request *messages.StatusRequest
}

// Ask returns the name and the status of the job that has a worker at address.
func (v Visitor) Ask(ctx context.Context, address string) (string, *messages.JobStatus, error) {
	status := &messages.JobStatus{}
	if err := v.ask(ctx, address, terms{purpose: messages.Hello_PURPOSE_JOB_STATUS, status: v.Request}, status); err != nil {
		return "", nil, fmt.Errorf("cannot ask the worker at %s: %w", address, cmp.Or(ctx.Err(), err))
	}
	return v.Job, status, nil
}

func (v *Visitor) ask(ctx context.Context, address string, ask terms, answer proto.Message) error {
	return v.visit(ctx, address, ask, func(stream io.ReadWriter) error { return readAnswer(stream, answer) })
}

// visit has talk use a connection on which the handshake is over.
func (v *Visitor) visit(ctx context.Context, address string, ask terms, talk func(io.ReadWriter) error) error {
	conn, err := (&net.Dialer{}).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	stream, err := v.enter(conn, ask)
	if err != nil {
		return err
	}
	return talk(stream)
}

func readAnswer(stream io.Reader, answer proto.Message) error {
	body, err := io.ReadAll(io.LimitReader(stream, MaxMessage))
	if err == nil && len(body) == 0 {
		err = errors.New("it is shutting down")
	}
	return cmp.Or(err, proto.Unmarshal(body, answer))
}

// enter makes the handshake. The keys depend on the job's name, so it reads the
// greeting twice: once for that name, and once as a part of the transcript.
func (v *Visitor) enter(conn net.Conn, ask terms) (io.ReadWriter, error) {
	type duplex struct {
		io.Reader
		io.Writer
	}
	var seen bytes.Buffer
	var greeting messages.Greeting
	if err := newTranscript(duplex{Reader: io.TeeReader(conn, &seen)}, nil).receive(&greeting); err != nil {
		return nil, err
	}
	v.Job = cmp.Or(v.Job, string(greeting.GetJob()))
	keys, err := deriveKeys(v.Secret, v.Job)
	if err != nil {
		return nil, err
	}
	ask.tls = !v.Plaintext && leavesHost(conn)
	id := identity{&messages.Worker{Id: visitorID}, WireVersion, v.Job, keys.handshake, v.Plaintext}
	agreed, err := id.introduce(duplex{io.MultiReader(&seen, conn), conn}, ask)
	if agreed.tls {
		return tls.Client(conn, keys.tls), err
	}
	return conn, err
}

func isVisit(purpose messages.Hello_Purpose) bool {
	return purpose == messages.Hello_PURPOSE_JOB_STATUS || purpose == messages.Hello_PURPOSE_WORKER_STATUS
}

// receiveVisitor answers a visitor and closes its connection.
func (n *node) receiveVisitor(ctx context.Context, a *authenticated) {
	conn := a.stream(ctx, nil)
	defer conn.Close()
	describer, ok := n.listener().(Describer)
	if !ok {
		return
	}
	request := a.terms.status
	if request.GetClock() && (conn.SetDeadline(time.Now().Add(n.config.patience())) != nil || tellTime(conn, time.Now) != nil) {
		return
	}
	describing, cancel := context.WithTimeout(ctx, waitFor(request))
	defer cancel()
	own := describer.Describe(describing, request)
	if own.GetMembership().GetView() == nil {
		own.Contacts = n.contacts()
	}
	var answer proto.Message = own
	if a.terms.purpose == messages.Hello_PURPOSE_JOB_STATUS {
		answer = n.gatherStatus(ctx, own, request)
	}
	n.reply(conn, answer)
}

// waitFor returns how long a worker is given to describe itself.
func waitFor(request *messages.StatusRequest) time.Duration {
	if request.GetCalls() > StatusCalls || request.GetStackBytes() > 0 {
		return bulkyStatusWait
	}
	return statusWait
}

// contacts lets a visitor go on from a worker that is in no view to one that is.
func (n *node) contacts() (addresses []string) {
	known := n.peers.undead()
	// Those that have answered come first, since the others may be out of reach.
	for _, met := range []bool{true, false} {
		for _, p := range known {
			if p.met == met && p.id != n.self.Id && p.address != "" && len(addresses) < maxContacts {
				addresses = append(addresses, p.address)
			}
		}
	}
	return addresses
}

// reply sends a visitor all that it will get.
func (n *node) reply(conn net.Conn, answer proto.Message) {
	body, err := proto.Marshal(answer)
	if err == nil && conn.SetDeadline(time.Now().Add(n.config.patience())) == nil {
		_, _ = conn.Write(body) // A visitor that has gone needs no answer.
	}
}

// gatherStatus asks the other workers as a visitor would, so that what it meets
// has no bearing on membership.
func (n *node) gatherStatus(ctx context.Context, own *messages.WorkerStatus, request *messages.StatusRequest) *messages.JobStatus {
	members := own.GetMembership().GetView().GetMembers()
	request = shareOut(request, members)
	others := make([]*messages.WorkerStatus, len(members))
	var asking errgroup.Group
	asking.SetLimit(statusDials)
	for i, member := range members {
		if worker := member.GetWorker(); worker.GetId() != n.self.Id {
			asking.Go(func() error {
				others[i] = n.askWorker(ctx, worker, request)
				return nil
			})
		}
	}
	_ = asking.Wait()
	others = slices.DeleteFunc(others, func(s *messages.WorkerStatus) bool { return s == nil })
	return &messages.JobStatus{Workers: slices.Insert(others, 0, own)}
}

// askWorker returns nil for a worker that does not answer.
func (n *node) askWorker(ctx context.Context, worker *messages.Worker, request *messages.StatusRequest) *messages.WorkerStatus {
	ctx, cancel := context.WithTimeout(ctx, waitFor(request)+2*statusWait)
	defer cancel()
	visitor := Visitor{Job: n.config.Job, Secret: n.config.Secret, Plaintext: n.config.Plaintext}
	ask := terms{worker: worker.GetId(), purpose: messages.Hello_PURPOSE_WORKER_STATUS, status: request}
	status := &messages.WorkerStatus{}
	var clock clockReading
	err := visitor.visit(ctx, worker.GetAddress(), ask, func(stream io.ReadWriter) (err error) {
		if request.GetClock() {
			if clock, err = readClock(stream, time.Now); err != nil {
				return err
			}
		}
		return readAnswer(stream, status)
	})
	if err != nil {
		return nil
	}
	status.ClockAhead = int64(clock.ahead)
	status.ClockError = int64(clock.doubt)
	// Only the asked worker's accounts of the whole job are passed on, or the
	// answer would grow with the square of its size.
	status.Membership = nil
	if status.Work != nil {
		status.Work.Changes = nil
		status.Work.Transports = nil
	}
	return status
}
