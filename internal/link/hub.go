package link

import (
	"context"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rondo-go/rondo/internal/mesh"
	"github.com/rondo-go/rondo/internal/pool"
	"github.com/rondo-go/rondo/internal/tasks"
	pb "github.com/rondo-go/rondo/messages"
)

const (
	hubName = "links"
	// In a view of up to this many workers all lanes are opened ahead of need, so that recovering from a death waits for none.
	eagerView = 8
)

// Config sets up a Hub.
type Config struct {
	Network   mesh.Network
	Pool      *pool.Pool
	Transport Transport
	Timeout   time.Duration // The job's failure timeout.
	// Window bounds, in bytes, what the kernel holds for the streams of one link.
	Window int
	// Broken is told that frames to or from a worker may have been lost. It must neither block nor use the hub.
	Broken func(worker uint64, cause error)
}

// A Hub holds a worker's links and ports. Install, Tick and Close are for one goroutine at a time; its other methods are
// safe for concurrent use.
type Hub struct {
	Config
	self    uint64
	ports   []*Port
	tasks   *tasks.Group
	watcher *watcher
	cores   cores

	view   *pb.View // The last one installed.
	ticker poller

	lanes   laneList
	firstID atomic.Int64 // That of the replica at ports[0], or -1 before the first view.

	mu    sync.Mutex
	links map[uint64]*Link
	early []Frame // What came before the replicas had their IDs.
}

// NewHub attaches a hub to a network that has not started.
func NewHub(cfg Config) (*Hub, error) {
	self := cfg.Network.Self()
	h := &Hub{Config: cfg, self: self.GetId(), links: map[uint64]*Link{}, tasks: tasks.New()}
	h.ticker.hub = h
	h.firstID.Store(-1)
	h.lanes.init()
	for range self.GetReplicas() {
		h.ports = append(h.ports, newPort(h))
	}
	var err error
	if h.watcher, err = newWatcher(h); err != nil {
		return nil, err
	}
	h.tasks.Start(h.watcher.run)
	cfg.Network.System().ProcessRegistry.Add(remoteInbox{h}, hubName)
	return h, nil
}

// Close closes every lane.
func (h *Hub) Close() {
	h.tasks.Stop()
	h.watcher.rouse()
	h.tasks.Wait()
	for _, l := range h.allLinks() {
		l.drop()
	}
	h.watcher.close()
}

// Port returns the port of one of this worker's replicas, which count from 0.
func (h *Hub) Port(index int) *Port { return h.ports[index] }

// Link returns the link to a worker.
func (h *Hub) Link(worker uint64) *Link {
	h.mu.Lock()
	defer h.mu.Unlock()
	l := h.links[worker]
	if l == nil {
		l = &Link{hub: h, worker: worker}
		if h.Transport == Remoting && worker != h.self {
			l.remote = h.Network.PID(worker, mesh.BulkPath, hubName)
		}
		h.links[worker] = l
	}
	return l
}

func (h *Hub) allLinks() []*Link {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Values(h.links))
}

// Install drops the links to workers that have gone, and gives the others a fresh chance. The first view gives the ports
// their replicas' IDs.
func (h *Hub) Install(view *pb.View) {
	present := map[uint64]bool{}
	for _, member := range view.GetMembers() {
		present[member.GetWorker().GetId()] = true
		if h.view == nil && member.GetWorker().GetId() == h.self {
			h.numberPorts(member.GetFirstReplica())
		}
	}
	for _, member := range h.view.GetMembers() {
		if worker := member.GetWorker().GetId(); !present[worker] {
			h.Link(worker).drop()
			h.mu.Lock()
			delete(h.links, worker)
			h.mu.Unlock()
		}
	}
	h.view = view
	for worker := range present {
		h.Link(worker).renew(h.Transport != Remoting && len(present) <= eagerView && worker > h.self)
	}
	h.cores.share(view, h.Network.Self(), h.Transport)
}

func (h *Hub) numberPorts(first uint32) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.firstID.Store(int64(first))
	for i := range h.early {
		if p := h.portOf(h.early[i].To); p != nil {
			p.push(&h.early[i])
		}
	}
	h.early = nil
}

// Tick repeats lost requests. It also empties the lanes of a worker that makes no calls, so that their peers see it alive.
func (h *Hub) Tick() {
	for _, l := range h.allLinks() {
		l.repeatRequest()
	}
	if h.view != nil {
		h.lanes.cool()
		h.ticker.poll(true)
		h.watcher.review()
	}
}

// Carrier names the transport in use to a worker, or returns "" if none is.
func (h *Hub) Carrier(worker uint64) string {
	switch c := h.Link(worker).conn.Load(); {
	case worker == h.self:
		return "local"
	case h.Transport == Remoting:
		return Remoting.String()
	case c == nil:
		return ""
	case c.streams:
		return TCP.String()
	}
	return SHM.String()
}

// Accept takes a lane that another worker has dialled.
func (h *Hub) Accept(conn *mesh.LaneConn) {
	started := h.tasks.Start(func(context.Context) {
		switch lane, err := h.establish(conn, false); {
		case err != nil:
		case conn.Stripe:
			h.Link(conn.Worker).attachStripe(lane)
		default:
			h.Link(conn.Worker).attach(lane)
		}
	})
	if !started {
		_ = conn.Conn.Close()
	}
}

// replaceConns closes some lanes and has another polled, unless that is nil.
func (h *Hub) replaceConns(old []*conn, next *conn) {
	for _, c := range old {
		c.close()
	}
	h.lanes.update(next)
	h.watcher.rouse() // It sleeps on the old list, and a descriptor stays open for as long as it does.
}

// portOf returns nil for a replica that is not this worker's.
func (h *Hub) portOf(replica uint32) *Port {
	first := h.firstID.Load()
	if i := int64(replica) - first; first >= 0 && i >= 0 && i < int64(len(h.ports)) {
		return h.ports[i]
	}
	return nil
}

// forward queues a frame at its port, and reports whether that woke the port's reducer.
func (h *Hub) forward(f *Frame) (woke bool) {
	if h.firstID.Load() < 0 && h.keepEarly(f) {
		return false
	}
	p := h.portOf(f.To)
	return p != nil && p.push(f)
}

func (h *Hub) keepEarly(f *Frame) (kept bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.firstID.Load() >= 0 {
		return false
	}
	h.early = append(h.early, f.Keep(h.Pool))
	return true
}

// Host is the same for the workers of one host.
func Host(w *pb.Worker) string {
	host, _, _ := net.SplitHostPort(w.GetAddress())
	return host
}
