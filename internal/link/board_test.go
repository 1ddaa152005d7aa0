package link

import (
	"slices"
	"testing"
	"time"

	"github.com/rondo-go/rondo/internal/loop"
	"github.com/rondo-go/rondo/internal/mesh"
	"github.com/rondo-go/rondo/internal/pool"
	pb "github.com/rondo-go/rondo/messages"
)

// The IDs of a test's worker, of its one replica, and of the worker at the other end.
const (
	ownWorker  = 2
	ownReplica = 7
	peerWorker = 1
)

// listener is a replica that always waits for frames. It passes on all that it
// and its worker are told.
type listener chan string

func (listener) Place(*Header, int) []byte { return nil }
func (listener) Busy() bool                { return true }
func (l listener) Deliver(f *Frame)        { l <- string(f.Payload) }
func (l listener) Writable()               { l <- "writable" }
func (l listener) Broken(uint64, error)    { l <- "broken" }

func (l listener) expect(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for range want {
		select {
		case news := <-l:
			got = append(got, news)
		case <-time.After(patience):
			t.Fatalf("heard only %q of %q", got, want)
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("heard %q, want %q", got, want)
	}
}

func newTestBoard(t *testing.T) (*Board, listener) {
	network := mesh.NewFabric().Attach(&pb.Worker{Id: ownWorker}, nil)
	t.Cleanup(network.Close)
	l := make(listener, 16)
	b, err := NewBoard(Config{Network: network, Loop: loop.New(), Pool: &pool.Pool{}, Events: l, Timeout: patience})
	must(t, err)
	t.Cleanup(b.Close)
	return b, l
}

func inTurn(b *Board, f func()) {
	b.Loop.Take()
	defer b.Loop.Release()
	f()
}

func viewOf(workers ...uint64) *pb.View {
	view := &pb.View{}
	for _, id := range workers {
		view.Members = append(view.Members, &pb.Member{Worker: &pb.Worker{Id: id}})
	}
	return view
}

// offer sends a frame as a reducer does, and then reuses its memory.
func offer(b *Board, worker uint64, text string) (taken bool) {
	f := &Frame{Header: Header{To: ownReplica}, Payload: []byte(text)}
	inTurn(b, func() {
		b.Network.System().Root.Send(b.PID(worker), f)
		clear(f.Payload)
	})
	return f.Taken
}

// connectPeer gives the board a lane that the peer has dialled, and returns the peer's end.
func connectPeer(t *testing.T, b *Board) *mesh.LaneConn {
	ends := connectTCP(t)
	t.Cleanup(func() { ends[0].Conn.Close() })
	ends[1].Worker = peerWorker
	b.Accept(ends[1])
	return ends[0]
}

func joinedBoard(t *testing.T) (*Board, listener) {
	b, l := newTestBoard(t)
	inTurn(b, func() {
		b.Seat(ownReplica, []Sink{l})
		b.Install(viewOf(peerWorker, ownWorker))
	})
	return b, l
}

func TestFramesWaitUntilTheirReplicaHasItsID(t *testing.T) {
	b, l := newTestBoard(t)
	offer(b, ownWorker, "first")
	offer(b, ownWorker, "second")
	inTurn(b, func() { b.Seat(ownReplica, []Sink{l}) })
	l.expect(t, "first", "second")
}

func TestASenderThatFoundNoLaneHearsWhenThereIsOne(t *testing.T) {
	b, l := joinedBoard(t)
	if offer(b, peerWorker, "early") {
		t.Fatal("a frame was taken with no lane to carry it")
	}
	connectPeer(t, b)
	l.expect(t, "writable")
	if !offer(b, peerWorker, "late") {
		t.Fatal("a new lane refused a frame")
	}
}

// No caller polls here, so the pump's own goroutine must.
func TestFramesArriveInTheBackgroundUntilTheLaneBreaks(t *testing.T) {
	b, l := joinedBoard(t)
	peer := connectPeer(t, b)
	for _, text := range []string{"first", "second"} {
		stray := encoded(Header{To: ownReplica + 1}, []byte("for nobody"))
		_, err := peer.Conn.Write(append(stray, encoded(Header{To: ownReplica}, []byte(text))...))
		must(t, err)
		l.expect(t, text)
	}
	must(t, peer.Conn.Close())
	l.expect(t, "broken")
	if offer(b, peerWorker, "lost") {
		t.Fatal("a broken link took a frame")
	}
}

func TestALaneThatReplacesAnotherCountsAsABreak(t *testing.T) {
	b, l := joinedBoard(t)
	offer(b, peerWorker, "early")
	connectPeer(t, b)
	l.expect(t, "writable")
	connectPeer(t, b)
	l.expect(t, "broken")
}
