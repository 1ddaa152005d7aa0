package fragment

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/rondo-go/rondo/messages"
)

const (
	timeout = 5 * time.Second
	tick    = timeout / 50
)

type packet struct {
	to  uint64
	msg *pb.Control
}

// network joins the couriers of workers 1 to 3, and delivers in any order.
type network struct {
	t        *testing.T
	rng      *rand.Rand
	faults   float64 // the chance that a message is lost, and that it is repeated
	now      time.Duration
	couriers map[uint64]*Courier
	inFlight []packet
	bytes    int
	received map[uint64][]*pb.Control
}

func newNetwork(t *testing.T, seed uint64, faults float64) *network {
	n := &network{t: t, rng: rand.New(rand.NewPCG(seed, 0)), faults: faults, couriers: map[uint64]*Courier{}, received: map[uint64][]*pb.Control{}}
	for id := uint64(1); id <= 3; id++ {
		n.couriers[id] = NewCourier(id, timeout, n.transmit)
	}
	return n
}

func (n *network) transmit(to uint64, msg *pb.Control) {
	size := proto.Size(msg)
	if size > maxFragment+100 {
		n.t.Fatalf("a message has %d bytes", size)
	}
	n.bytes += size
	if n.rng.Float64() >= n.faults {
		n.inFlight = append(n.inFlight, packet{to, proto.CloneOf(msg)})
	}
}

// deliver hands over one message, if any is in flight.
func (n *network) deliver() bool {
	if len(n.inFlight) == 0 {
		return false
	}
	i := n.rng.IntN(len(n.inFlight))
	p := n.inFlight[i]
	if n.rng.Float64() >= n.faults {
		n.inFlight = slices.Delete(n.inFlight, i, i+1)
	}
	if c := n.couriers[p.to]; c != nil {
		n.received[p.to] = append(n.received[p.to], c.Receive(p.msg)...)
	}
	return true
}

func (n *network) flush() {
	for n.deliver() {
	}
}

func (n *network) tick() {
	n.now += tick
	for id := uint64(1); id <= 3; id++ {
		if c := n.couriers[id]; c != nil {
			c.Tick(n.now)
		}
	}
}

func kept(size int, fill byte) []*pb.KeptResult {
	return []*pb.KeptResult{{Result: bytes.Repeat([]byte{fill}, size)}}
}

func decisionOf(size int) *pb.Decision {
	return &pb.Decision{View: &pb.View{Epoch: 2}, Verdicts: []*pb.Verdict{{Results: kept(size, 'd')}}}
}

func announce(from uint64, d *pb.Decision) *pb.Control {
	return &pb.Control{From: from, Body: &pb.Control_Decision{Decision: d}}
}

func TestARepeatedMessageArrivesWholeThroughFaults(t *testing.T) {
	for seed := range uint64(40) {
		n := newNetwork(t, seed, 0.2)
		size := func() int { return n.rng.IntN(4 * maxFragment >> (2 * n.rng.IntN(3))) }
		msg := &pb.Control{From: 1, Epoch: 1, Body: &pb.Control_Promise{Promise: &pb.Promise{
			Silent:   []uint64{3},
			Report:   &pb.Report{Replicas: []*pb.ReplicaReport{{Groups: []*pb.GroupReport{{Kept: kept(size(), 'r')}}}}},
			Accepted: &pb.Accept{Ballot: &pb.Ballot{Round: 4}, Decision: decisionOf(size())},
			Results:  &pb.Results{Groups: []*pb.GroupResults{{Kept: kept(size(), 's')}}},
		}}}
		want := proto.CloneOf(msg)
		for len(n.received[2]) == 0 && n.now < 100*timeout {
			n.couriers[1].Send(2, msg)
			n.flush()
			n.tick()
		}
		if len(n.received[2]) == 0 || !proto.Equal(n.received[2][0], want) || !proto.Equal(msg, want) {
			t.Fatalf("seed %d: the message did not arrive as it was sent, or its original changed", seed)
		}
	}
}

func TestAPartTravelsOnceHoweverOftenItIsNamed(t *testing.T) {
	const size = 10 * maxFragment
	n := newNetwork(t, 1, 0)
	d := decisionOf(size)
	for range 100 {
		n.couriers[1].Send(2, &pb.Control{From: 1, Body: &pb.Control_Accept{Accept: &pb.Accept{Decision: d}}})
		n.couriers[3].Send(2, announce(3, d))
		for range 4 { // The transfer takes many ticks.
			n.deliver()
		}
		n.tick()
	}
	n.flush()
	if last := n.received[2]; len(last) < 100 || n.bytes > size*21/10 {
		t.Errorf("%d messages arrived, for %d bytes; the part has %d", len(last), n.bytes, size)
	}
	before := n.bytes
	n.couriers[1].Send(2, announce(1, d))
	n.flush()
	if cost := n.bytes - before; cost > 100 {
		t.Errorf("naming it again took %d bytes", cost)
	}
}

func TestAnotherWorkerTakesOverFromASourceThatDied(t *testing.T) {
	n := newNetwork(t, 1, 0)
	msg := announce(3, decisionOf(10*maxFragment))
	n.couriers[1].Send(2, announce(1, decisionOf(10*maxFragment)))
	for range 5 {
		n.deliver()
	}
	delete(n.couriers, 1)
	for len(n.received[2]) == 0 && n.now < timeout {
		n.couriers[3].Send(2, msg)
		n.flush()
		n.tick()
	}
	if !slices.ContainsFunc(n.received[2], func(got *pb.Control) bool { return proto.Equal(got, msg) }) {
		t.Error("the decision did not arrive")
	}
}

func TestNothingIsKeptForLong(t *testing.T) {
	n := newNetwork(t, 1, 0)
	n.couriers[1].Send(2, announce(1, decisionOf(2*maxFragment)))
	n.flush()
	n.couriers[3].Send(2, announce(3, decisionOf(3*maxFragment)))
	delete(n.couriers, 3)
	for n.now <= timeout {
		n.flush()
		n.tick()
	}
	for id, c := range n.couriers {
		if len(c.outgoing)+len(c.transfers)+len(c.waiting) > 0 {
			t.Errorf("worker %d keeps %d, %d and %d", id, len(c.outgoing), len(c.transfers), len(c.waiting))
		}
	}
}

func TestNonsenseIsDropped(t *testing.T) {
	n := newNetwork(t, 1, 0)
	n.couriers[2].Send(3, announce(2, decisionOf(2*maxFragment)))
	known := n.inFlight[0].msg.GetDecision().GetReference().GetDigest()
	for _, msg := range []*pb.Control{
		{Body: &pb.Control_Fetch{Fetch: &pb.Fetch{Digest: known, Offset: 1 << 63}}},
		{Body: &pb.Control_Fragment{Fragment: &pb.Fragment{Digest: known, Data: []byte{1}}}},
		announce(1, &pb.Decision{Reference: &pb.Reference{Size: 1}}),
		{Body: &pb.Control_Fragment{Fragment: &pb.Fragment{Data: []byte{0xff}}}},
	} {
		if got := n.couriers[2].Receive(msg); len(got) > 0 {
			t.Errorf("%v gave %v", msg, got)
		}
	}
}
