package mesh

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"strconv"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rondo-go/rondo/internal/prototest"
	"github.com/rondo-go/rondo/messages"
)

// provenHello is a dialler that has the key, and so answers the listener's greeting with any Hello and the right proof.
type provenHello struct {
	bytes.Buffer // What the listener has yet to read.
	t            *testing.T
	key          []byte
	hello        *messages.Hello
}

func (p *provenHello) Write(greeting []byte) (int, error) {
	if p.hello != nil {
		transcript := newTranscript(&p.Buffer, p.key)
		transcript.mac.Write(greeting)
		check(p.t, transcript.sendProven(p.hello))
		p.hello = nil
	}
	return len(greeting), nil
}

// FuzzHello goes where FuzzHandshake cannot: past the proof, to the openings of lanes and stripes and the requests of
// visitors. The listener accepts a Hello only if it is meant for it, and then takes it as it was sent.
func FuzzHello(f *testing.F) {
	id := testIdentity(testConfig(0, 2))
	id.self.Id = 1
	for purpose := range int32(len(messages.Hello_Purpose_name)) {
		seed := uint64(purpose)
		f.Add(prototest.Encode(f, id.hello(terms{
			worker: 1, purpose: messages.Hello_Purpose(purpose), founding: purpose%2 == 0,
			eviction: prototest.Arbitrary(&messages.EvictionRequest{}, seed), status: prototest.Arbitrary(&messages.StatusRequest{}, seed),
		})))
	}
	serves := func(purpose messages.Hello_Purpose) bool { return messages.Hello_Purpose_name[int32(purpose)] != "" }
	f.Fuzz(func(t *testing.T, data []byte) {
		hello := &messages.Hello{}
		if proto.Unmarshal(data, hello) != nil || proto.Size(hello) > maxFrame {
			return
		}
		agreed, err := id.answer(&provenHello{t: t, key: id.key, hello: hello}, false, serves, openGate{})
		fits := hello.GetWireVersion() == WireVersion && string(hello.GetJob()) == id.job && hello.GetPlaintext() == id.plaintext &&
			hello.GetTo() == id.self.GetId() && hello.GetFrom().GetId() != 0 && serves(hello.GetPurpose())
		if fits != (err == nil) {
			t.Fatalf("%v gives %v", hello, err)
		}
		if fits && (agreed.worker != hello.GetFrom().GetId() || agreed.purpose != hello.GetPurpose() ||
			!proto.Equal(agreed.status, hello.GetStatus()) || !proto.Equal(agreed.eviction, hello.GetEviction())) {
			t.Fatalf("%v is taken as %+v", hello, agreed)
		}
	})
}

// Whatever a visitor asks for, the workers' answers together stay within the job's limits.
func FuzzStatusRequest(f *testing.F) {
	f.Add(prototest.Encode(f, &messages.StatusRequest{Calls: 1 << 31, StackBytes: 1 << 31}), uint8(200), uint8(8))
	f.Add(prototest.Encode(f, &messages.StatusRequest{StackBytes: 1 << 31, StacksOf: []uint32{0, 0, 7}}), uint8(2), uint8(0))
	f.Fuzz(func(t *testing.T, data []byte, workers, replicas uint8) {
		request := &messages.StatusRequest{}
		if proto.Unmarshal(data, request) != nil {
			return
		}
		members := make([]*messages.Member, workers)
		for i := range members {
			members[i] = &messages.Member{Replicas: make([]uint32, replicas)}
		}
		share := shareOut(request, members)
		giving := uint64(workers)
		if named := len(request.GetStacksOf()); named > 0 {
			giving = min(giving, uint64(named))
		}
		calls := uint64(share.GetCalls()) * uint64(workers) * uint64(replicas)
		if calls > jobCalls || giving*uint64(share.GetStackBytes()) > jobStackBytes ||
			share.GetCalls() > request.GetCalls() || share.GetStackBytes() > request.GetStackBytes() {
			t.Fatalf("%v among %d workers of %d replicas gives each %v", request, workers, replicas, share)
		}
	})
}

// Each end of a comparison of clocks ends on any input, and says no more than it was asked.
func FuzzClock(f *testing.F) {
	f.Add([]byte{clockWanted, clockWanted, clockDone})
	f.Add(bytes.Repeat(binary.LittleEndian.AppendUint64(nil, 1<<63), clockRounds))
	f.Add(bytes.Repeat(binary.LittleEndian.AppendUint64(nil, 5), clockRounds))
	f.Fuzz(func(t *testing.T, input []byte) {
		now := func() time.Time { return time.Unix(1, 0) }
		var answers bytes.Buffer
		err := tellTime(readWriter{bytes.NewReader(input), &answers}, now)
		if questions, _, done := bytes.Cut(input, []byte{clockDone}); answers.Len() != 8*len(questions) || done != (err == nil) {
			t.Fatalf("%d questions get %d bytes and %v", len(questions), answers.Len(), err)
		}
		reading, err := readClock(readWriter{bytes.NewReader(input), io.Discard}, now)
		if complete := len(input) >= 8*clockRounds; complete != (err == nil) || reading.doubt < 0 {
			t.Fatalf("%d bytes give %+v, %v", len(input), reading, err)
		}
	})
}

// An address, or a worker's name in gossip, is refused or reads back from the way it is written.
func FuzzAddress(f *testing.F) {
	for _, text := range []string{"host:1", "[::1]", "::1", ":65536", "", workerName(0xabc)} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if host, port, err := splitAddress(withPort(text)); err == nil {
			written := net.JoinHostPort(host, strconv.Itoa(int(port)))
			if again, samePort, err := splitAddress(written); err != nil || again != host || samePort != port {
				t.Errorf("%q is written as %q, which gives %q, %d, %v", text, written, again, samePort, err)
			}
		}
		if worker, ok := parseWorkerName(text); ok {
			if again, ok := parseWorkerName(workerName(worker)); !ok || again != worker {
				t.Errorf("%q is the worker %x, whose name gives %x", text, worker, again)
			}
		}
	})
}
