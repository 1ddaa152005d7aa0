package link

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/rondo-go/rondo/internal/mesh"
	"github.com/rondo-go/rondo/internal/pool"
	pb "github.com/rondo-go/rondo/messages"
)

// The IDs of a test's worker, of the first of its two replicas, and of the worker at the other end.
const (
	ownWorker  = 2
	ownReplica = 7
	peerWorker = 1
)

// listener is a reducer that always waits for frames. It runs on the test's goroutine, and notes all that it is told.
type listener struct {
	port  *Port
	heard []string
	wakes chan struct{}
}

func (l *listener) Place(*Header, int) *Loan { return nil }
func (l *listener) Busy() bool               { return true }
func (l *listener) Writable(*Link)           { l.heard = append(l.heard, "writable") }
func (l *listener) Wake()                    { l.wakes <- struct{}{} }

func (l *listener) Receive(f *Frame) bool {
	l.heard = append(l.heard, string(f.Payload))
	return true
}

// sleepOnLanes and spin do what a reducer may after it has polled the lanes in vain.
func (l *listener) sleepOnLanes() (asleep bool) {
	l.port.onLanes = true
	return l.port.sleep(true)
}

func (l *listener) spin() (pollAgain bool) {
	l.port.onLanes = true
	return l.port.Idle(true)
}

// expect never polls a lane, and sleeps whenever it can. So it needs the watcher, and a lost wake-up stops it.
func (l *listener) expect(t *testing.T, want ...string) {
	t.Helper()
	for l.port.Poll(false); len(l.heard) < len(want); l.port.Poll(false) {
		if l.sleepOnLanes() {
			await(t, l.wakes, "a wake-up")
		}
	}
	if !slices.Equal(l.heard, want) {
		t.Fatalf("heard %q, want %q", l.heard, want)
	}
	l.heard = nil
}

func await[T any](t *testing.T, c <-chan T, what string) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(patience):
		t.Fatalf("gave up waiting for %s", what)
	}
	return value
}

// testHub is a hub with a listener at each port.
type testHub struct {
	*Hub
	first, second *listener
	breaks        chan error
}

func newTestHub(t *testing.T) *testHub {
	network := mesh.NewFabric().Attach(&pb.Worker{Id: ownWorker, Replicas: 2}, nil)
	t.Cleanup(network.Close)
	breaks := make(chan error, 16)
	hub, err := NewHub(Config{
		Network: network, Pool: &pool.Pool{}, Timeout: patience,
		Broken: func(_ uint64, cause error) { breaks <- cause },
	})
	must(t, err)
	t.Cleanup(hub.Close)
	listen := func(port *Port) *listener {
		l := &listener{port: port, wakes: make(chan struct{}, 16)}
		port.Attach(l)
		return l
	}
	return &testHub{Hub: hub, first: listen(hub.Port(0)), second: listen(hub.Port(1)), breaks: breaks}
}

func joinedHub(t *testing.T) *testHub {
	h := newTestHub(t)
	h.Install(viewOf(peerWorker, ownWorker))
	h.cores.hushedUntil.Store(0)
	return h
}

func viewOf(workers ...uint64) *pb.View {
	view := &pb.View{}
	for _, id := range workers {
		view.Members = append(view.Members, &pb.Member{Worker: &pb.Worker{Id: id}, FirstReplica: ownReplica})
	}
	return view
}

// offer sends a frame as the first reducer would, and then reuses its memory.
func (h *testHub) offer(worker uint64, text string) (taken bool) {
	payload := []byte(text)
	defer clear(payload)
	return h.Link(worker).Send(h.first.port, &Header{To: ownReplica}, payload)
}

// connectPeer gives the hub a lane that the peer has dialled, and returns the peer's end.
func (h *testHub) connectPeer(t *testing.T) *mesh.LaneConn {
	ends := connectTCP(t)
	t.Cleanup(func() { ends[0].Conn.Close() })
	ends[1].Worker = peerWorker
	h.Accept(ends[1])
	return ends[0]
}

func TestFramesWaitUntilTheirReplicaHasItsID(t *testing.T) {
	h := newTestHub(t)
	h.offer(ownWorker, "first")
	h.offer(ownWorker, "second")
	h.Install(viewOf(ownWorker))
	h.first.expect(t, "first", "second")
}

func TestASenderThatFoundNoLaneHearsWhenThereIsOne(t *testing.T) {
	h := joinedHub(t)
	if h.offer(peerWorker, "early") {
		t.Fatal("a frame was taken with no lane to carry it")
	}
	h.connectPeer(t)
	h.first.expect(t, "writable")
	if !h.offer(peerWorker, "late") {
		t.Fatal("a new lane refused a frame")
	}
}

func TestFramesArriveInTheBackgroundUntilTheLaneBreaks(t *testing.T) {
	h := joinedHub(t)
	peer := h.connectPeer(t)
	for _, text := range []string{"first", "second"} {
		stray := encoded(Header{To: ownReplica + 2}, []byte("for nobody"))
		_, err := peer.Conn.Write(append(stray, encoded(Header{To: ownReplica}, []byte(text))...))
		must(t, err)
		h.first.expect(t, text)
	}
	h.first.sleepOnLanes()
	must(t, peer.Conn.Close())
	_ = await(t, h.breaks, "word of the break")
	if h.offer(peerWorker, "lost") {
		t.Fatal("a broken link took a frame")
	}
}

func TestALaneThatReplacesAnotherCountsAsABreak(t *testing.T) {
	h := joinedHub(t)
	h.offer(peerWorker, "early")
	h.connectPeer(t)
	h.first.expect(t, "writable")
	h.connectPeer(t)
	if cause := await(t, h.breaks, "word of the break"); !errors.Is(cause, errReplaced) {
		t.Fatalf("the link broke with %v", cause)
	}
}
