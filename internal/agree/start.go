package agree

import (
	"errors"
	"fmt"
	"slices"
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// maxReplicas bounds the replicas that another worker may claim to have, since
// a view lists each of them.
const maxReplicas = 1 << 16

// start is the state of a worker before its first view.
//
// It knocks on other workers. A running job answers Running, which makes it a
// joiner. The first founder answers Found, and founds the job once a worker of
// every index has bound itself to it.
type start struct {
	known   []*pb.Worker // other workers, oldest first
	cursor  int          // the last of them knocked on in turn
	waited  time.Duration
	nextLog time.Duration
	started bool

	bound   map[int32]*pb.Worker // at the first founder: who has taken a place
	leader  uint64               // at the others: whose place this worker took
	offered time.Duration        // and when it was last offered

	contact  uint64        // at a joiner: the member that last answered
	ready    bool          // all its replicas wait in Sync
	orphaned time.Duration // since its contact answered, or its leader died
}

func (s *start) index(id uint64) int {
	return slices.IndexFunc(s.known, func(w *pb.Worker) bool { return w.GetId() == id })
}

func (s *start) forget(id uint64) {
	if i := s.index(id); i >= 0 {
		s.known = slices.Delete(s.known, i, i+1)
	}
}

// founding reports whether this worker may still be part of a first view.
func (m *Machine) founding() bool {
	return m.view == nil && m.Self.GetFounder() >= 0 && m.start.contact == 0
}

// Found reports a worker that gossip has discovered.
func (m *Machine) Found(now time.Duration, w *pb.Worker) {
	m.input(now, func() {
		if m.meet(w) && (len(m.start.known) == 1 || m.wantsKnock(w)) {
			m.knock(w.GetId())
		}
	})
}

// meet records another worker, and reports whether it is new.
func (m *Machine) meet(w *pb.Worker) bool {
	if m.view != nil || w.GetId() == m.id || m.start.index(w.GetId()) >= 0 {
		return false
	}
	m.fx.Learn(w)
	m.start.known = append(m.start.known, w)
	if m.founding() && w.GetFounder() >= 0 {
		if w.GetFounders() != m.Self.GetFounders() {
			m.stop(fmt.Errorf("rondo: this worker expects %d founders and the one at %s expects %d; "+
				"give all the same RONDO_WORKERS", m.Self.GetFounders(), w.GetAddress(), w.GetFounders()))
		}
		m.checkSettings(w.GetSettings())
	}
	return true
}

func (m *Machine) checkSettings(theirs string) {
	if ours := m.Self.GetSettings(); ours != theirs {
		m.stop(fmt.Errorf("rondo: this worker has %s and another has %s; give all the same", ours, theirs))
	}
}

// wantsKnock reports whether w gets a knock at every beat.
func (m *Machine) wantsKnock(w *pb.Worker) bool {
	if m.founding() {
		return w.GetFounder() == 0
	}
	return m.start.contact == 0 || m.start.contact == w.GetId()
}

func (m *Machine) knock(to uint64) {
	knock := &pb.Knock{Worker: m.Self, Ready: m.start.ready, Sent: int64(m.now)}
	m.send(to, &pb.Control{Body: &pb.Control_Knock{Knock: knock}})
}

func (m *Machine) knockRound() {
	s := &m.start
	s.cursor++
	// Each new door costs a connection, and there is no job to find while the
	// first founder is still offering places.
	looking := !m.founding() || m.now-s.offered >= m.Timeout/2
	for i, w := range s.known {
		if m.wantsKnock(w) || looking && i == s.cursor%len(s.known) || s.orphaned >= m.Timeout/2 {
			m.knock(w.GetId())
		}
	}
}

// Ready reports that all the replicas of a joiner wait to be admitted.
func (m *Machine) Ready(now time.Duration) {
	m.input(now, func() {
		if m.view == nil {
			m.start.ready = true
			m.knockRound()
		}
	})
}

func (m *Machine) onKnock(from uint64, knock *pb.Knock) {
	w := knock.GetWorker()
	if w.GetId() != from || w.GetReplicas() == 0 || w.GetReplicas() > maxReplicas {
		return
	}
	if m.view != nil {
		m.answerKnock(knock)
		return
	}
	if m.meet(w) && m.wantsKnock(w) { // Its knock may outrun the gossip about it.
		m.knock(from)
	}
	if m.founding() && m.Self.GetFounder() == 0 && w.GetFounder() > 0 {
		m.send(w.GetId(), &pb.Control{Body: &pb.Control_Found{Found: &pb.Found{Sent: knock.GetSent()}}})
	}
}

func (m *Machine) onFound(from uint64, found *pb.Found) {
	s := &m.start
	if !m.founding() || s.leader != 0 && s.leader != from {
		return
	}
	s.leader, s.offered = from, m.now
	// There was no job yet when that knock was sent, so none had evicted this worker.
	m.lease.since = max(m.lease.since, min(time.Duration(found.GetSent()), m.now))
	m.send(from, &pb.Control{Body: &pb.Control_Founded{Founded: &pb.Founded{}}})
}

func (m *Machine) onFounded(from uint64) {
	s := &m.start
	i := s.index(from)
	if !m.founding() || m.Self.GetFounder() != 0 || i < 0 {
		return
	}
	if index := s.known[i].GetFounder(); index > 0 && uint32(index) < m.Self.GetFounders() {
		if s.bound == nil {
			s.bound = map[int32]*pb.Worker{}
		}
		s.bound[index] = s.known[i]
	}
}

func (m *Machine) tryFound() {
	n := int(m.Self.GetFounders())
	if !m.founding() || m.Self.GetFounder() != 0 || len(m.start.bound) < n-1 {
		return
	}
	founders := []*pb.Worker{m.Self}
	for i := 1; i < n; i++ {
		founders = append(founders, m.start.bound[int32(i)])
	}
	view := &pb.View{Epoch: 1}
	world := &pb.Verdict{Group: World, Members: seat(view, founders)}
	m.lease.since = m.now
	m.announce(&pb.Decision{View: view, Verdicts: []*pb.Verdict{world}})
	m.advance()
}

// isFirstView reports whether d founds the job that this worker is bound to.
func (m *Machine) isFirstView(d *pb.Decision) bool {
	return m.founding() && m.follows(d) && hasWorker(d.GetView(), m.id) &&
		d.GetView().GetMembers()[0].GetWorker().GetId() == m.start.leader
}

// checkStarted lets a founder's program run once its death would do no harm:
// the first founder has told everyone, and in a small view all have met, so
// that each can prove any other dead.
func (m *Machine) checkStarted() {
	alone := len(m.members()) > smallView && m.Self.GetFounder() != 0
	if !m.start.started && (alone || m.epoch() > 1 || m.settled()) {
		m.started(false)
	}
}

func (m *Machine) started(joiner bool) {
	if !m.start.started {
		m.start.started = true
		m.fx.Started(joiner)
	}
}

func (m *Machine) onRunning(from uint64, running *pb.Running) {
	if m.view != nil {
		return
	}
	m.checkSettings(running.GetSettings())
	if !m.stopped {
		m.start.contact, m.start.orphaned = from, 0
		m.started(true)
	}
}

func (m *Machine) tickStart(ran time.Duration, beat bool) {
	s := &m.start
	s.waited += ran
	if s.contact != 0 || s.leader != 0 && s.index(s.leader) < 0 {
		s.orphaned += ran
	}
	switch {
	case s.contact != 0 && s.orphaned >= 2*m.Timeout:
		m.stop(fmt.Errorf("%w: the job ended, or went out of reach, before it admitted this worker", ErrClosed))
	case s.contact == 0 && s.orphaned >= m.Timeout:
		m.stop(errors.New("rondo: founder 0 died before the job had formed; start the job again"))
	case s.contact == 0 && s.waited >= m.StartTimeout:
		m.stop(m.startTimeoutError())
	case beat:
		m.knockRound()
	}
	if m.founding() && !m.stopped && s.waited >= s.nextLog+m.Timeout {
		s.nextLog = s.waited
		m.fx.Missing(m.missingFounders())
	}
}

func (m *Machine) startTimeoutError() error {
	if !m.founding() {
		return fmt.Errorf("rondo: found no running job in %v; check RONDO_JOIN, or raise RONDO_START_TIMEOUT", m.StartTimeout)
	}
	return fmt.Errorf("rondo: the job did not form in %v: founders %v of %d are missing; "+
		"start them, check RONDO_JOIN, or raise RONDO_START_TIMEOUT",
		m.StartTimeout, m.missingFounders(), m.Self.GetFounders())
}

func (m *Machine) missingFounders() []int {
	seen := map[int32]bool{m.Self.GetFounder(): true}
	for _, w := range m.start.known {
		seen[w.GetFounder()] = true
	}
	var missing []int
	for i := range int32(m.Self.GetFounders()) {
		if !seen[i] {
			missing = append(missing, int(i))
		}
	}
	return missing
}
