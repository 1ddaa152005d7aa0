package reducers

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/internal/mesh"
	"github.com/rondo-go/rondo/internal/pool"
	"github.com/rondo-go/rondo/internal/vector"
	pb "github.com/rondo-go/rondo/messages"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/topology"
)

// testChunk is small, so that short buffers have many blocks.
const testChunk = 64

// testNetwork holds the frames of some ranks until the test delivers them. One rank works at a time, so a seed repeats a
// test.
//
// The ranks send on the local link of a hub whose ports all belong to the network. To refuse a rank's frames, the network
// gives its peers a link that never gets a lane.
type testNetwork struct {
	t          *testing.T
	rng        *rand.Rand
	wire       *link.Hub
	open, full *link.Link
	peers      []Peer
	ranks      []*testRank
	inFlight   []link.Frame
	// refusals is the chance that the way to a rank has no room for a while.
	refusals float64
}

// newTestHub returns a hub with replicas that count from 0. Its view has too many for the cores, so they sleep as soon
// as they wait.
func newTestHub(t *testing.T, replicas int) *link.Hub {
	network := mesh.NewFabric().Attach(&pb.Worker{Id: 2, Replicas: uint32(replicas)}, nil)
	t.Cleanup(network.Close)
	hub, err := link.NewHub(link.Config{Network: network, Pool: &pool.Pool{}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(hub.Close)
	hub.Install(&pb.View{Members: []*pb.Member{{Worker: network.Self(), Replicas: make([]uint32, runtime.NumCPU()+1)}}})
	return hub
}

// job describes a collective with one input and one output of a given length.
type job struct {
	topology.Spec
	length, chunk int
	inPlace       bool
}

func newTestNetwork(t *testing.T, spec topology.Spec, length int, seed uint64) *testNetwork {
	return job{Spec: spec, length: length, chunk: testChunk}.held(t, seed)
}

// held prepares the job on a network that holds its frames.
func (j job) held(t *testing.T, seed uint64) *testNetwork {
	n := j.prepare(t, newTestHub(t, j.Ranks), newTestHub(t, j.Ranks), seed)
	for i := range n.ranks {
		n.wire.Port(i).Attach(tap{n: n})
	}
	return n
}

func (j job) prepare(t *testing.T, wire, home *link.Hub, seed uint64) *testNetwork {
	ops := &OpQueue{}
	n := &testNetwork{t: t, rng: rand.New(rand.NewPCG(seed, 0)), wire: wire, open: wire.Link(2), full: wire.Link(1)}
	for i := range j.Ranks {
		n.peers = append(n.peers, Peer{Replica: uint32(i), Link: n.open})
	}
	for i := range j.Ranks {
		r := newTestRank(t, home.Network.System().Root, home.Port(i), home.Pool, ops)
		r.src = make([]int32, j.length)
		for k := range r.src {
			r.src[k] = n.rng.Int32()
		}
		r.dst = make([]int32, j.length)
		input := vector.Vector{Data: kernel.Bytes(r.src)}
		if j.inPlace {
			copy(r.dst, r.src)
			input = vector.Vector{Data: kernel.Bytes(r.dst), Saves: true}
		}
		r.run = Run{Key: link.Key{Group: 1, Epoch: 1}, Signature: 1, Plan: Plan{
			Combine: kernel.Binary(kernel.Sum, tensor.TypeInt32), Unit: 4,
			Inputs: []vector.Vector{input}, Outputs: []vector.Vector{{Data: kernel.Bytes(r.dst)}},
		}}
		schedule, err := topology.Build(j.Spec, topology.Layout{}, i)
		if err != nil {
			t.Fatal(err)
		}
		r.run.Route(schedule, n.peers, i, false, j.chunk)
		n.ranks = append(n.ranks, r)
	}
	return n
}

// tap is the network as the receiver of a port. Only frames come to it, since it neither sends nor sleeps.
type tap struct {
	link.Receiver
	n *testNetwork
}

func (p tap) Receive(f *link.Frame) bool {
	p.n.inFlight = append(p.n.inFlight, link.Frame{Header: f.Header, Payload: slices.Clone(f.Payload), Loan: f.Loan})
	return true
}

// act lets a rank work, with some of its links full, and takes up what it has sent.
func (n *testNetwork) act(work func()) {
	for i := range n.peers {
		way := n.open
		if n.rng.Float64() < n.refusals {
			way = n.full
		}
		n.peers[i].Link = way
	}
	work()
	for i := range n.ranks {
		n.wire.Port(i).Poll(false)
	}
}

func (n *testNetwork) start(ranks ...*testRank) {
	for _, r := range ranks {
		n.act(func() { r.tell((*Start)(&r.run)) })
	}
}

// offerRoom tells the ranks that were refused to try again, and reports whether there were any.
func (n *testNetwork) offerRoom() (refused bool) {
	for _, r := range n.ranks {
		n.act(func() {
			r.do(func(a *reducer) {
				refused = refused || len(a.blocked[n.full]) > 0
				a.Writable(n.full)
			})
		})
	}
	return refused
}

// step delivers any one of the frames in flight, or else says that there is room. It returns false if there is nothing
// to do.
func (n *testNetwork) step() bool {
	if n.refusals > 0 && (len(n.inFlight) == 0 || n.rng.IntN(8) == 0) && n.offerRoom() {
		return true
	}
	if len(n.inFlight) == 0 {
		return false
	}
	n.deliver(n.rng.IntN(len(n.inFlight)))
	return true
}

// deliver hands over a frame in flight, straight into place or not, and then reuses its memory.
func (n *testNetwork) deliver(i int) {
	f := n.inFlight[i]
	n.inFlight = slices.Delete(n.inFlight, i, i+1)
	payload := f.Payload
	place := len(payload) > 0 && n.rng.IntN(2) == 0
	n.act(func() {
		n.ranks[f.To].do(func(a *reducer) {
			if place {
				putInPlace(a, &f)
			}
			receiver{a}.Receive(&f)
			clear(payload)
		})
	})
}

// putInPlace does what a TCP lane would, if the reducer has a place for the payload.
func putInPlace(a *reducer, f *link.Frame) {
	if loan := (receiver{a}).Place(&f.Header, len(f.Payload)); loan != nil {
		copy(loan.Borrow(), f.Payload)
		loan.Pause()
		f.Payload = nil
		f.Placed = true
	}
}

func (n *testNetwork) steps(most int) {
	for most > 0 && n.step() {
		most--
	}
}

func (n *testNetwork) drain() { n.steps(math.MaxInt) }

// runInAnyOrder starts the ranks at random moments, and delivers all their frames.
func (n *testNetwork) runInAnyOrder() {
	for _, rank := range n.rng.Perm(len(n.ranks)) {
		n.start(n.ranks[rank])
		n.steps(n.rng.IntN(10))
	}
	n.drain()
}

// redo halts every run, and readies it for the next epoch with other inputs.
func (n *testNetwork) redo() {
	for _, r := range n.ranks {
		r.halt()
		r.run.Epoch++
		r.outcomes = nil
		slices.Reverse(r.src)
	}
}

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

// expectSums checks that every run has ended once, with the sum that its collective gives.
func (n *testNetwork) expectSums(collective topology.Collective) {
	n.t.Helper()
	for rank, r := range n.ranks {
		if len(r.outcomes) != 1 || r.outcomes[0] != nil || r.busy() {
			n.t.Fatalf("rank %d ended with %v, and busy is %t", rank, r.outcomes, r.busy())
		}
		below := len(n.ranks)
		if collective == topology.Scan {
			below = rank + 1
		}
		if !slices.Equal(r.dst, n.sum(below)) {
			n.t.Fatalf("rank %d has the wrong sum", rank)
		}
	}
}

// live prepares a job whose ranks work at once and send straight to each other, as the replicas of a worker do.
func (j job) live(t *testing.T) *testNetwork {
	hub := newTestHub(t, j.Ranks)
	return j.prepare(t, hub, hub, 1)
}

func (n *testNetwork) launch() {
	for _, r := range n.ranks {
		r.Self.Send((*Start)(&r.run))
	}
}

func awaitOutcomes(ranks ...*testRank) {
	for _, r := range ranks {
		for len(r.outcomes) == 0 {
			r.collect()
		}
	}
}
