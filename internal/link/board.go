package link

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rondo-go/rondo/internal/loop"
	"github.com/rondo-go/rondo/internal/mesh"
	"github.com/rondo-go/rondo/internal/pool"
	"github.com/rondo-go/rondo/internal/tasks"
	pb "github.com/rondo-go/rondo/messages"
)

const (
	boardName     = "links"
	addressPrefix = "lane:"
	// In a view of up to this many workers all lanes are opened ahead of need,
	// so that recovering from a death waits for none.
	eagerView = 8
)

// Sink is the replica at which frames end.
type Sink interface {
	// Place returns the memory in which a payload of the given size belongs,
	// or nil. The board may write there until it delivers the frame or diverts.
	Place(h *Header, size int) []byte
	Deliver(*Frame)
	// Writable says that a link which refused a frame has room.
	Writable()
	// Busy reports whether it waits for frames.
	Busy() bool
}

// Events hears of trouble with links.
type Events interface {
	// Broken says that frames to or from a worker may have been lost.
	Broken(worker uint64, cause error)
}

// Config sets up a Board.
type Config struct {
	Network   mesh.Network
	Loop      *loop.Loop
	Pool      *pool.Pool
	Events    Events
	Transport Transport
	Timeout   time.Duration // the job's failure timeout
}

// Board holds a worker's links.
type Board struct {
	Config
	*pump
	self  uint64
	links map[uint64]*link
	view  *pb.View

	sinks     []Sink // by replica ID, from firstSink on
	firstSink uint32
	early     []Frame // what came before the replicas had their IDs

	tasks *tasks.Group // Close stops them.
}

// NewBoard attaches a board to a network that has not started. It needs no turn.
func NewBoard(cfg Config) (*Board, error) {
	b := &Board{Config: cfg, self: cfg.Network.Self().GetId(), links: map[uint64]*link{}, tasks: tasks.New()}
	var err error
	if b.pump, err = newPump(cfg.Loop, b.busy); err != nil {
		return nil, err
	}
	b.tasks.Start(b.run)
	cfg.Network.Resolve(b.resolve)
	cfg.Network.System().ProcessRegistry.Add(remoteInbox{b}, boardName)
	return b, nil
}

// Close closes every lane. It takes its own turn.
func (b *Board) Close() {
	b.tasks.Stop()
	b.rouse()
	b.tasks.Wait()
	b.Loop.Take()
	for _, l := range b.links {
		l.closeLane()
	}
	clear(b.links)
	b.sinks, b.early = nil, nil
	b.closePump()
	b.Loop.Release()
}

// PID is where to send frames for the replicas of a worker.
func (b *Board) PID(worker uint64) *actor.PID { return b.link(worker).pid }

func (b *Board) link(worker uint64) *link {
	l := b.links[worker]
	if l == nil {
		l = &link{board: b, worker: worker, pid: actor.NewPID(addressPrefix+strconv.FormatUint(worker, 16), boardName)}
		if b.Transport == Remoting && worker != b.self {
			l.remote = b.Network.PID(worker, mesh.BulkPath, boardName)
		}
		b.links[worker] = l
	}
	return l
}

// resolve is the actor.AddressResolver for the PIDs of links.
func (b *Board) resolve(pid *actor.PID) (actor.Process, bool) {
	hex, ok := strings.CutPrefix(pid.GetAddress(), addressPrefix)
	if !ok {
		return nil, false
	}
	worker, _ := strconv.ParseUint(hex, 16, 64)
	if l := b.links[worker]; l != nil {
		return l, true
	}
	return b.Network.System().DeadLetter, true
}

// Seat gives the board this worker's replicas, whose IDs count from first.
func (b *Board) Seat(first uint32, sinks []Sink) {
	b.firstSink, b.sinks = first, sinks
	for i := range b.early {
		b.deliver(&b.early[i])
	}
	b.early = nil
}

// Install drops the links to workers that have gone, and gives the others a
// fresh chance.
func (b *Board) Install(view *pb.View) {
	present := map[uint64]bool{}
	for _, member := range view.GetMembers() {
		present[member.GetWorker().GetId()] = true
	}
	for _, member := range b.view.GetMembers() {
		if l := b.links[member.GetWorker().GetId()]; l != nil && !present[l.worker] {
			l.closeLane()
			l.down = true
			delete(b.links, l.worker)
		}
	}
	b.view = view
	for _, l := range b.links {
		l.down = false
		if l.lane == nil && l.refused {
			l.open()
		}
	}
	for worker := range present {
		if b.Transport != Remoting && len(present) <= eagerView && worker > b.self && b.link(worker).lane == nil {
			b.link(worker).open()
		}
	}
	b.seeNeighbours(view, b.Network.Self())
}

// Tick repeats lost requests, and empties the lanes of a worker that makes no
// calls, so that their peers see it alive.
func (b *Board) Tick() {
	for _, l := range b.links {
		if l.opening && b.self > l.worker {
			l.request()
		}
	}
	if b.sinks != nil {
		b.poll(true)
	}
}

// Divert makes the lanes let go of all memory that a Sink gave them.
func (b *Board) Divert() {
	for _, l := range b.laned {
		l.lane.divert()
	}
}

// Carrier names the transport in use to a worker, or returns "" if none is.
func (b *Board) Carrier(worker uint64) string {
	l := b.links[worker]
	switch {
	case worker == b.self:
		return "local"
	case b.Transport == Remoting:
		return Remoting.String()
	case l == nil || l.lane == nil:
		return ""
	}
	if _, stream := l.lane.descriptor(); stream {
		return TCP.String()
	}
	return SHM.String()
}

func (b *Board) relist() {
	var laned []*link
	for _, l := range b.links {
		if l.lane != nil {
			laned = append(laned, l)
		}
	}
	b.watch(laned)
}

func (b *Board) busy() bool {
	return slices.ContainsFunc(b.sinks, Sink.Busy) || slices.ContainsFunc(b.laned, func(l *link) bool { return l.lane.unsent() })
}

func (b *Board) sink(replica uint32) Sink {
	if i := replica - b.firstSink; i < uint32(len(b.sinks)) {
		return b.sinks[i]
	}
	return nil
}

func (b *Board) deliver(f *Frame) {
	if sink := b.sink(f.To); sink != nil {
		sink.Deliver(f)
	} else if b.view == nil {
		b.early = append(b.early, Frame{Header: f.Header, Payload: f.Keep(b.Pool), pooled: true})
	}
	if f.pooled {
		b.Pool.Put(f.Payload)
	}
	f.Payload = nil
}

// passLocally queues a copy of a frame for another replica of this worker.
func (b *Board) passLocally(f *Frame) {
	local := &Frame{Header: f.Header, Payload: b.Pool.Clone(f.Payload), pooled: true}
	b.Loop.Do(func() { b.deliver(local) })
}

// Accept takes a lane that another worker has dialled. It needs no turn.
func (b *Board) Accept(conn *mesh.LaneConn) {
	started := b.tasks.Start(func(context.Context) {
		if lane, err := b.establish(conn, false); err == nil {
			b.Loop.Do(func() { b.link(conn.Worker).attach(lane) })
		}
	})
	if !started {
		_ = conn.Conn.Close()
	}
}
