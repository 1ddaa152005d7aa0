package actors

import (
	"slices"
	"sync"
	"time"

	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/mesh"
	pb "github.com/rondo-go/rondo/messages"
)

// returnWithin is how long a founder that was kept waiting may take to ask again, which it does at least once a second,
// and then to ask for admission.
const returnWithin = 2 * time.Second

// succession decides when a founder may meet a job that has had a worker of its index.
//
// If that worker died, the newcomer replaces it. If it left cleanly, the newcomer may instead be the first of the next
// job, which has the same variables, while this one is only slow to end. So it is kept waiting until this job shows by
// a call that it goes on, or has idled for long. Waiting is always safe: it is no different from starting later.
type succession struct {
	mu    sync.Mutex
	view  *pb.View
	left  map[int32]departure      // By index, if its last holder left cleanly.
	asked map[uint64]time.Duration // By member: when a newcomer first asked for its index.
	held  map[int32]heldBack       // By index: the newcomer that was last kept waiting, until it is a member.
}

type heldBack struct {
	worker uint64
	at     time.Duration
}

type departure struct {
	worker uint64
	epoch  uint64
	at     time.Duration
}

// inDoubt reports whether the job may have been ending since. calledIn is the last epoch in which this worker has had a call open.
func (d departure) inDoubt(calledIn uint64, now time.Duration, c *Config) bool {
	return calledIn < d.epoch && now-d.at < c.Succession
}

func (s *succession) install(d *pb.Decision, now time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.left == nil {
		s.left = map[int32]departure{}
		s.asked = map[uint64]time.Duration{}
		s.held = map[int32]heldBack{}
	}
	departed := slices.Sorted(slices.Values(d.GetDeparted()))
	for _, member := range s.view.GetMembers() {
		worker := member.GetWorker()
		delete(s.left, worker.GetFounder())
		if worker.GetFounder() >= 0 && among(departed, worker.GetId()) && !diedIn(d.GetView(), member.GetFirstReplica()) {
			s.left[worker.GetFounder()] = departure{worker.GetId(), d.GetView().GetEpoch(), now}
		}
	}
	s.view = d.GetView()
	for _, member := range s.view.GetMembers() {
		if worker := member.GetWorker(); s.held[worker.GetFounder()].worker == worker.GetId() {
			delete(s.held, worker.GetFounder())
		}
	}
}

func diedIn(view *pb.View, replica uint32) bool {
	lost := view.GetLost()
	return int(replica/8) < len(lost) && lost[replica/8]&(1<<(replica%8)) != 0
}

func (s *succession) defers(newcomer *pb.Worker, calledIn uint64, now time.Duration, c *Config) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	wait := s.mustWait(newcomer, calledIn, now, c)
	if wait {
		s.held[newcomer.GetFounder()] = heldBack{newcomer.GetId(), now}
	}
	return wait
}

func (s *succession) mustWait(newcomer *pb.Worker, calledIn uint64, now time.Duration, c *Config) bool {
	index := newcomer.GetFounder()
	var holder uint64
	for _, member := range s.view.GetMembers() {
		if member.GetWorker().GetId() == newcomer.GetId() {
			return false
		}
		if member.GetWorker().GetFounder() == index {
			holder = member.GetWorker().GetId()
		}
	}
	if holder == 0 {
		left, ok := s.left[index]
		return ok && left.inDoubt(calledIn, now, c)
	}
	// The news of how the holder went may be on its way.
	if _, ok := s.asked[holder]; !ok {
		s.asked[holder] = now
	}
	return now-s.asked[holder] < min(c.Timeout, c.StartTimeout)/2
}

// expects reports whether a founder whose index is free was kept waiting so lately that it should be about to join.
func (s *succession) expects(now time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for index, held := range s.held {
		if now-held.at >= returnWithin {
			delete(s.held, index)
		} else if !slices.ContainsFunc(s.view.GetMembers(), func(m *pb.Member) bool { return m.GetWorker().GetFounder() == index }) {
			return true
		}
	}
	return false
}

// ExpectsJoiner reports whether this worker has kept a founder waiting that will soon ask to be admitted. A Sync should
// wait for it, because it would be a joiner already had it not been for that.
func (w *Worker) ExpectsJoiner() bool { return w.succession.expects(w.clock.now()) }

func (s *succession) shuns(worker, calledIn uint64, now time.Duration, c *Config) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for index, left := range s.left {
		if !left.inDoubt(calledIn, now, c) {
			delete(s.left, index)
		} else if worker == 0 || worker == left.worker {
			return true
		}
	}
	return false
}

var _ mesh.Gate = (*listener)(nil)

func (l *listener) Founding() bool {
	select {
	case <-l.started:
		return false
	default:
		return l.Self.GetFounder() >= 0
	}
}

func (l *listener) Defers(newcomer *pb.Worker) bool {
	return l.succession.defers(newcomer, l.calledIn(), l.clock.now(), &l.Config)
}

func (l *listener) Shuns(worker uint64) bool {
	return l.succession.shuns(worker, l.calledIn(), l.clock.now(), &l.Config)
}

func (l *listener) calledIn() (epoch uint64) {
	for _, r := range l.replicas {
		epoch = max(epoch, r.calledIn.Load())
	}
	return epoch
}

// noteCall takes an open call of the world group to show that the job goes on in the present view.
func (r *replicaActor) noteCall(g *group) {
	if epoch := r.ledger.Epoch(); epoch != r.calledIn.Load() && g == r.groups[agree.World] {
		r.calledIn.Store(epoch)
	}
}
