package scale

import (
	"container/heap"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/rondo-go/rondo/messages"
)

// The model of the network and its hosts. Each worker has a host to itself.
const (
	latency        = 100 * time.Microsecond // one way
	dialTime       = 8 * latency            // TCP, the handshake and TLS
	messageTime    = 10 * time.Microsecond  // for a host to send or to receive one, which it does one at a time
	bytesPerSecond = 1.25e9
)

type event struct {
	at     time.Duration
	serial int
	run    func()
}

// events is a heap, earliest first.
type events []event

func (e events) Len() int      { return len(e) }
func (e events) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e *events) Push(x any)   { *e = append(*e, x.(event)) }

func (e events) Less(i, j int) bool {
	return e[i].at < e[j].at || e[i].at == e[j].at && e[i].serial < e[j].serial
}

func (e *events) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}

// network is the clock of a job, and what is under way in it.
type network struct {
	now     time.Duration
	queue   events
	serial  int
	metered bool // messages have a size; those that found the job are not the subject here
}

func (n *network) at(when time.Duration, run func()) {
	n.serial++
	heap.Push(&n.queue, event{when, n.serial, run})
}

// runUntil runs events until done holds, and reports whether it did so within a time.
func (n *network) runUntil(within time.Duration, done func() bool) bool {
	limit := n.now + within
	for !done() {
		if len(n.queue) == 0 || n.queue[0].at > limit {
			n.now = limit
			return false
		}
		e := heap.Pop(&n.queue).(event)
		n.now = e.at
		e.run()
	}
	return true
}

func (n *network) wait(d time.Duration) { n.runUntil(d, func() bool { return false }) }

// occupy has a worker's host handle a message after those that it has already, and
// returns when it will be done.
func (w *worker) occupy(bytes int) time.Duration {
	w.spent.bytes += bytes
	w.busyUntil = max(w.busyUntil, w.job.now) + messageTime + time.Duration(float64(bytes)/bytesPerSecond*float64(time.Second))
	return w.busyUntil
}

// connect returns the time from which two workers have a connection.
func (w *worker) connect(peer *worker, dialled time.Duration) time.Duration {
	if _, open := w.connections[peer.id]; !open {
		w.connections[peer.id] = dialled + dialTime
		peer.connections[w.id] = dialled + dialTime
	}
	return w.connections[peer.id]
}

func (w *worker) Send(to uint64, msg *pb.Control) {
	peer := w.job.workers[to-1]
	bytes := 0
	if w.job.metered {
		bytes = proto.Size(msg)
	}
	w.spent.messages++
	for _, replica := range msg.GetPromise().GetReport().GetReplicas() {
		w.spent.records += len(replica.GetGroups())
	}
	sent := w.occupy(bytes)
	if peer.gone {
		w.Probe(to)
		return
	}
	w.job.at(max(sent, w.connect(peer, sent))+latency, func() {
		peer.input(peer.occupy(bytes), func() { peer.machine.Receive(w.job.now, msg) })
	})
}

// Probe is refused by a worker that has gone, which is proof only if the two have met.
func (w *worker) Probe(id uint64) {
	if _, met := w.connections[id]; met && w.job.workers[id-1].gone {
		w.input(w.job.now+2*latency, func() { w.machine.Refused(w.job.now, id) })
	}
}

func (w *worker) Connected(id uint64) bool {
	_, met := w.connections[id]
	return met && !w.job.workers[id-1].gone
}

// exit ends a worker's process, which closes its connections.
func (w *worker) exit() {
	w.gone = true
	w.job.running--
	for _, peer := range w.job.workers {
		if _, met := w.connections[peer.id]; met {
			peer.input(max(w.busyUntil, w.job.now)+2*latency, func() { peer.machine.Suspected(w.job.now, w.id) })
		}
	}
}
