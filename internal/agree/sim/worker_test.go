package sim

import (
	"fmt"
	"time"

	"github.com/rondo-go/rondo/internal/agree"
	pb "github.com/rondo-go/rondo/messages"
)

// maxWorkers bounds the workers of one run, joiners included.
const maxWorkers = 320

// worker is the shell around one Machine.
type worker struct {
	s       *world
	id      uint64
	self    *pb.Worker
	machine *agree.Machine
	born    time.Duration

	known, met  [maxWorkers + 1]bool // by ID: has its address, has had its handshake
	connected   [maxWorkers + 1]bool // has a connection with it that it takes to be open
	losing      [maxWorkers + 1]bool // has lost chunks to it, and is yet to notice
	replicas    []*replica
	started     bool
	joiners     bool
	sent, ticks int
	records     int // of groups, in the reports that it has sent

	frozen   int
	backlog  []func()
	down     bool
	vanished bool  // with its host, so that nobody gets proof
	stopped  bool  // by its machine
	err      error // and why

	standing
}

// spawn starts a founder, or a joiner if the index is -1.
func (s *world) spawn(founder int) {
	w := &worker{s: s, id: uint64(len(s.workers) + 1), born: s.now}
	w.self = &pb.Worker{
		Id: w.id, Address: w.String(), Founder: int32(founder), Replicas: uint32(1 + s.rng.IntN(s.replicas)),
	}
	if founder >= 0 {
		w.self.Founders = uint32(s.founders)
	}
	if s.peers {
		w.self.Founder = -1
	}
	w.machine = agree.NewMachine(agree.Config{
		Self: w.self, Timeout: timeout, StartTimeout: 4 * timeout, RequireMajority: s.requireMajority,
	}, w)
	w.standing = newStanding(w.machine)
	s.log("%v starts as founder %d with %d replicas", w, founder, w.self.GetReplicas())
	for _, peer := range s.workers {
		if s.unnoticed {
			break
		}
		if !peer.down {
			s.gossip(w, peer)
		}
		if peer.view == nil {
			s.gossip(peer, w)
		}
	}
	s.workers = append(s.workers, w)
	w.tick()
}

func (w *worker) String() string { return fmt.Sprintf("w%d", w.id) }

func (w *worker) clock() time.Duration { return w.s.now - w.born }

func (w *worker) tick() {
	var again func()
	again = func() {
		if !w.s.noTicks && w.clock() >= w.machine.NextTick() {
			w.ticks++
			w.machine.Tick(w.clock())
			w.observe()
		}
		w.s.after(w.machine.TickInterval()+w.s.upTo(time.Millisecond), w, again)
	}
	w.machine.Tick(w.clock())
	again()
}

// post gives the machine an input from elsewhere in its process.
func (w *worker) post(input func()) {
	w.s.after(w.s.latency(), w, func() {
		input()
		w.observe()
	})
}

func (w *worker) suspect(peer *worker) {
	w.machine.Suspected(w.clock(), peer.id)
	w.observe()
}

func (w *worker) upset(epoch uint64) { w.post(func() { w.machine.Upset(w.clock(), epoch) }) }

// closePort ends the process.
func (w *worker) closePort() {
	w.down = true
	for _, peer := range w.s.workers {
		if !peer.down && (peer.met[w.id] || w.met[peer.id]) {
			w.s.hangUp(w, peer)
		}
	}
}

func (w *worker) Send(to uint64, msg *pb.Control) {
	if !w.known[to] {
		return
	}
	k, peer := kindOf(msg), w.s.workers[to-1]
	if len(msg.GetAccept().GetDecision().GetAdmitted()) > 0 {
		w.s.happen(admission, w, peer)
	}
	if len(msg.GetPrepare().GetWanted().GetLists()) > 0 {
		w.s.happen(listWanted, w, peer)
	}
	w.s.checkProof(w, msg)
	w.s.happen(k, w, peer)
	if !w.down { // A fault may strike halfway through a broadcast.
		w.sent++
		w.records += countRecords(msg.GetPromise().GetReport())
		w.s.transmit(w, peer, k, msg)
	}
}

// Learn passes over a worker that does not exist, which only nonsense names.
func (w *worker) Learn(peer *pb.Worker) {
	if id := peer.GetId(); id < uint64(len(w.known)) {
		w.known[id] = true
	}
}

func (w *worker) Probe(id uint64) {
	if w.known[id] {
		w.s.probe(w, w.s.workers[id-1])
	}
}

func (w *worker) Connected(id uint64) bool { return w.connected[id] }

func (w *worker) Completed() (sum uint64) {
	for _, r := range w.replicas {
		sum += r.ledger.Completed()
	}
	return sum
}

func (w *worker) Pause() {
	reports := make([]*pb.ReplicaReport, 0, len(w.replicas))
	awaited := len(w.replicas)
	for _, r := range w.replicas {
		r.enqueue(func() {
			if !r.over {
				reports = append(reports, r.report())
			}
			if awaited--; awaited == 0 {
				w.post(func() { w.machine.Reported(w.clock(), reports) })
			}
		})
	}
}

func (w *worker) Install(d *pb.Decision) {
	w.s.checkView(w, d)
	for _, member := range d.GetView().GetMembers() {
		if member.GetWorker().GetId() == w.id && w.replicas == nil {
			for _, id := range member.GetReplicas() {
				w.replicas = append(w.replicas, w.s.newReplica(w, id))
			}
		}
	}
	for _, r := range w.replicas {
		r.enqueue(func() { r.install(d) })
	}
}

func (w *worker) Started(joiner bool) {
	if w.started {
		w.s.fail("one start", "%v is started twice", w)
	}
	w.started = true
	if joiner {
		w.s.after(w.s.upTo(beat), w, func() { w.post(func() { w.machine.Ready(w.clock()) }) })
	}
	for _, r := range w.replicas {
		r.enqueue(r.begin)
	}
}

func (w *worker) Missing([]int) {}

func (w *worker) Joiners(waiting bool) { w.joiners = waiting }

func (w *worker) Stop(err error) {
	if w.down {
		return
	}
	w.s.log("%v stops: %v", w, err)
	w.s.checkView(w, w.machine.Decision())
	w.s.checkStop(w, err)
	w.stopped, w.err = true, err
	for _, r := range w.replicas {
		r.left = r.left || err == nil && !r.over
		r.abandon()
	}
	w.closePort()
}
