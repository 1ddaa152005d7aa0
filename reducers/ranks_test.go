package reducers

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/internal/loop"
	"github.com/rondo-go/rondo/internal/mesh"
	"github.com/rondo-go/rondo/internal/pool"
	"github.com/rondo-go/rondo/internal/vector"
	pb "github.com/rondo-go/rondo/messages"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/topology"
)

// testChunk is small, so that short buffers have many blocks.
const testChunk = 64

// testRank is a replica with one run, which sums int32s.
type testRank struct {
	Desk
	run      Run
	src, dst []int32
	outcomes []error
	crashes  int
}

func (r *testRank) Finished(err error) { r.outcomes = append(r.outcomes, err) }

func (r *testRank) Receive(ctx actor.Context) {
	switch msg := ctx.Message().(type) {
	case *actor.Started:
		r.Hire(ctx)
	case *Finished:
		msg.Report()
	}
}

// testNetwork is the link between some ranks. It holds their frames until the
// test delivers them, and all of it runs on the test's goroutine.
type testNetwork struct {
	loop     *loop.Loop
	rng      *rand.Rand
	ranks    []*testRank
	inFlight []link.Frame
	// refusals is the chance that a frame finds no room.
	refusals float64
	refused  bool
}

// newTestNetwork prepares the runs of a collective with one input and one output of a given length.
func newTestNetwork(t *testing.T, spec topology.Spec, length int, seed uint64) *testNetwork {
	n := &testNetwork{loop: loop.New(), rng: rand.New(rand.NewPCG(seed, 0))}
	network := mesh.NewFabric().Attach(&pb.Worker{Id: 1}, nil)
	t.Cleanup(network.Close)
	board, err := link.NewBoard(link.Config{Network: network, Loop: n.loop, Pool: &pool.Pool{}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(board.Close)
	pid, _ := network.System().ProcessRegistry.Add(n, "network")
	peers := make([]Peer, spec.Ranks)
	for i := range peers {
		peers[i] = Peer{Replica: uint32(i), Link: pid}
		r := &testRank{src: make([]int32, length), dst: make([]int32, length)}
		for j := range r.src {
			r.src[j] = n.rng.Int32()
		}
		r.Desk = Desk{
			Loop: n.loop, Pool: board.Pool, Board: board, Chunk: testChunk, Crashed: func() { r.crashes++ },
			Stale: func(h *link.Header) bool { return h.Epoch < r.run.Header.Epoch },
		}
		r.run = Run{Owner: r, Header: link.Header{Group: 1, Epoch: 1, Signature: 1, From: uint32(i)}}
		r.run.Plan = Plan{
			Peers: peers, Combine: kernel.Binary(kernel.Sum, tensor.TypeInt32), Unit: 4,
			Inputs: []vector.Vector{{Data: kernel.Bytes(r.src)}}, Outputs: []vector.Vector{{Data: kernel.Bytes(r.dst)}},
		}
		if r.run.Schedule, err = topology.Build(spec, topology.Layout{}, i); err != nil {
			t.Fatal(err)
		}
		supervised := actor.WithSupervisor(actor.RestartingSupervisorStrategy())
		network.System().Root.Spawn(actor.PropsFromFunc(r.Receive, n.loop.Mailbox(), supervised))
		n.ranks = append(n.ranks, r)
	}
	return n
}

func (n *testNetwork) SendUserMessage(_ *actor.PID, message any) {
	f := message.(*link.Frame)
	if n.rng.Float64() < n.refusals {
		n.refused = true
		return
	}
	f.Taken = true
	n.inFlight = append(n.inFlight, link.Frame{Header: f.Header, Payload: bytes.Clone(f.Payload)})
}

func (n *testNetwork) SendSystemMessage(*actor.PID, any) {}
func (n *testNetwork) Stop(*actor.PID)                   {}

func (n *testNetwork) inTurn(f func()) {
	n.loop.Take()
	defer n.loop.Release()
	f()
}

func (n *testNetwork) start(ranks ...*testRank) {
	for _, r := range ranks {
		n.inTurn(func() { r.Start(&r.run) })
	}
}

// step delivers any one of the frames in flight, straight into place or not, or
// else says that there is room. It returns false if there is nothing to do.
func (n *testNetwork) step() bool {
	if n.refused && (len(n.inFlight) == 0 || n.rng.IntN(4) == 0) {
		n.refused = false
		for _, r := range n.ranks {
			n.inTurn(r.Writable)
		}
		return true
	}
	if len(n.inFlight) == 0 {
		return false
	}
	i := n.rng.IntN(len(n.inFlight))
	f := n.inFlight[i]
	n.inFlight = slices.Delete(n.inFlight, i, i+1)
	n.inTurn(func() {
		to := n.ranks[f.To]
		lent := f.Payload
		if place := to.Place(&f.Header, len(lent)); place != nil && n.rng.IntN(2) == 0 {
			copy(place, lent)
			f.Payload = place
			f.Placed = true
		}
		to.Deliver(&f)
		clear(lent)
	})
	return true
}

func (n *testNetwork) steps(most int) {
	for most > 0 && n.step() {
		most--
	}
}

func (n *testNetwork) drain() { n.steps(math.MaxInt) }

// sum adds up the inputs of the ranks below a limit.
func (n *testNetwork) sum(below int) []int32 {
	total := make([]int32, len(n.ranks[0].src))
	for _, r := range n.ranks[:below] {
		for i, v := range r.src {
			total[i] += v
		}
	}
	return total
}

// expectSums checks that every run has ended once, with a sum over the ranks that below gives.
func (n *testNetwork) expectSums(t *testing.T, below func(rank int) int) {
	t.Helper()
	for rank, r := range n.ranks {
		if len(r.outcomes) != 1 || r.outcomes[0] != nil || r.Busy() {
			t.Fatalf("rank %d ended with %v, and busy is %t", rank, r.outcomes, r.Busy())
		}
		if !slices.Equal(r.dst, n.sum(below(rank))) {
			t.Fatalf("rank %d has the wrong sum", rank)
		}
	}
}

func (n *testNetwork) expectTotals(t *testing.T) {
	t.Helper()
	n.expectSums(t, func(int) int { return len(n.ranks) })
}
