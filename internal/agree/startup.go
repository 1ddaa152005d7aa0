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

// startup takes a worker to its first view.
//
// It knocks on other workers. A running job answers Running, which makes it a
// joiner. The first founder answers Found, and founds the job once a worker of
// every index has bound itself to it. peers.go has what differs for founders
// that have no index.
type startup struct {
	*node
	extendLease func(since time.Duration)

	known   []*pb.Worker  // other workers, oldest first
	cursor  int           // the last of them knocked on in turn
	looked  time.Duration // and when
	waited  time.Duration
	lastLog time.Duration // how long it had waited when it last named the missing founders
	started bool          // the program may run

	bound   map[int32]*pb.Worker // at the first founder: who has taken a place
	leader  uint64               // at the others: whose place this worker took
	offered time.Duration        // and when it was last offered

	departed map[int]bool // the founders that it has met and lost

	peers gathering

	mismatch   error         // how another founder differs from this one
	mismatched time.Duration // how long it had waited when it met that one

	contact  uint64        // at a joiner: the member that last answered
	ready    bool          // all its replicas wait in Sync
	orphaned time.Duration // since its contact answered, or its leader died
}

func (s *startup) index(id uint64) int {
	return slices.IndexFunc(s.known, func(w *pb.Worker) bool { return w.GetId() == id })
}

func (s *startup) knows(id uint64) bool { return s.index(id) >= 0 }

func (s *startup) forget(id uint64) {
	if i := s.index(id); i >= 0 {
		if s.departed == nil {
			s.departed = map[int]bool{}
		}
		s.departed[int(s.known[i].GetFounder())] = true
		s.known = slices.Delete(s.known, i, i+1)
	}
}

// discovered handles a worker that gossip has found.
func (s *startup) discovered(w *pb.Worker) {
	if s.meet(w) && (len(s.known) == 1 && !s.amongMany() || s.wantsKnock(w)) {
		s.knock(w.GetId())
	}
}

// meet records another worker, and reports whether it is new.
func (s *startup) meet(w *pb.Worker) bool {
	if s.view != nil || w.GetId() == s.id || s.knows(w.GetId()) {
		return false
	}
	s.fx.Learn(w)
	s.known = append(s.known, w)
	s.peers.meet(w.GetId(), s.waited)
	if s.founding() && s.Self.GetFounder() >= 0 && w.GetFounder() >= 0 {
		if w.GetFounders() != s.Self.GetFounders() {
			s.stop(fmt.Errorf("rondo: this worker expects %d founders and the one at %s expects %d; "+
				"give all the same RONDO_WORKERS, or the same size in their launcher", s.Self.GetFounders(), w.GetAddress(), w.GetFounders()))
		}
		s.noteMismatch(s.difference(w))
	}
	return true
}

// shared is what all workers of a job must have alike.
type shared interface {
	GetSettings() string
	GetAppVersion() string
}

// difference returns nil if this worker can be in one job with another.
func (s *startup) difference(other shared) error {
	if ours, theirs := s.Self.GetAppVersion(), other.GetAppVersion(); ours != theirs {
		return fmt.Errorf("this worker has the app version %q and another has %q; give all the same RONDO_APP_VERSION, "+
			"or start the new version as a job of its own", ours, theirs)
	}
	if ours, theirs := s.Self.GetSettings(), other.GetSettings(); ours != theirs {
		return fmt.Errorf("this worker has %s and another has %s; give all the same", ours, theirs)
	}
	return nil
}

// noteMismatch keeps a founder from founding the job, unless the difference is nil. It stops only after
// a look for a running job, since both may be newcomers to one, which turns away just the odd one.
func (s *startup) noteMismatch(difference error) {
	if difference != nil && s.mismatch == nil {
		s.mismatch = fmt.Errorf("rondo: %w", difference)
		s.mismatched = s.waited
		s.knockRound()
	}
}

// searchTime is how long a worker that could found a job, or give up, first looks for one that runs.
func (s *startup) searchTime() time.Duration { return min(s.Timeout/5, time.Second) }

// wantsKnock reports whether w gets a knock at every heartbeat.
func (s *startup) wantsKnock(w *pb.Worker) bool {
	if s.founding() {
		return w.GetFounder() == 0 || s.gathers() || s.mismatch != nil
	}
	return s.contact == 0 || s.contact == w.GetId()
}

func (s *startup) knock(to uint64) {
	knock := &pb.Knock{Worker: s.Self, Ready: s.ready, Sent: int64(s.now)}
	s.send(to, &pb.Control{Body: &pb.Control_Knock{Knock: knock}})
}

func (s *startup) knockRound() {
	looking := len(s.known) > 0 && s.looks()
	if looking {
		s.cursor++
		s.looked = s.now
	}
	for i, w := range s.known {
		if s.wantsKnock(w) || looking && i == s.cursor%len(s.known) || s.orphaned >= s.Timeout/2 {
			s.knock(w.GetId())
		}
	}
}

// looks reports whether to ask one more worker for a running job. Each costs a
// connection, and there is no job to find while the first founder is still offering
// places. Among many founders that one is slow to answer, and would be slower still
// if all of them opened connections meanwhile.
func (s *startup) looks() bool {
	switch {
	case !s.founding():
		return true
	case !s.amongMany():
		return s.now-s.offered >= s.Timeout/2
	case slices.ContainsFunc(s.known, s.wantsKnock):
		return s.now-max(s.offered, s.looked) >= s.Timeout
	}
	return s.cursor == 0 || s.now-s.looked >= s.Timeout/2
}

// amongMany reports whether this worker may yet found a job with a large view.
func (s *startup) amongMany() bool { return s.founding() && s.Self.GetFounders() > smallView }

func (s *startup) becomeReady() {
	if s.view == nil {
		s.ready = true
		s.knockRound()
	}
}

func (s *startup) onKnock(knock *pb.Knock) {
	w := knock.GetWorker()
	if s.meet(w) && s.wantsKnock(w) { // Its knock may outrun the gossip about it.
		s.knock(w.GetId())
	}
	if s.gathers() {
		s.onPeerKnock(knock)
	} else if s.isFirstFounder() && w.GetFounder() > 0 {
		s.offerPlace(knock)
	}
}

func (s *startup) onRunning(from uint64, running *pb.Running) {
	if s.view != nil {
		return
	}
	if err := s.difference(running); err != nil {
		s.stop(fmt.Errorf("rondo: %w", err))
		return
	}
	s.contact = from
	s.orphaned = 0
	s.start(true)
}

// accepts reports whether d admits this worker, or founds the job that it is bound to.
func (s *startup) accepts(d *pb.Decision) bool {
	if !hasWorker(d.GetView(), s.id) {
		return false
	}
	founder := d.GetView().GetMembers()[0].GetWorker().GetId()
	return slices.Contains(d.GetAdmitted(), s.id) || s.founding() && s.follows(d) && founder == s.leader
}

// checkStarted lets a founder's program run once its death would do no harm:
// the first founder has told everyone, and in a small view all have met, so
// that each can prove any other dead.
func (s *startup) checkStarted(allInstalled func() bool) {
	needNotWait := s.large() && s.leader != 0
	if !s.started && (needNotWait || s.epoch() > 1 || allInstalled()) {
		s.start(false)
	}
}

func (s *startup) start(joiner bool) {
	if !s.started {
		s.started = true
		s.fx.Started(joiner)
	}
}

func (s *startup) tick(ran time.Duration, heartbeat bool) {
	s.waited += ran
	if s.gathers() {
		s.forgetSilentPeers()
	}
	if s.contact != 0 || s.leader != 0 && !s.knows(s.leader) || s.stranded() {
		s.orphaned += ran
	}
	switch {
	case s.contact != 0 && s.orphaned >= 2*s.Timeout:
		s.stop(fmt.Errorf("%w: the job ended, or went out of reach, before it admitted this worker", ErrClosed))
	case s.contact == 0 && s.mismatch != nil && s.waited-s.mismatched >= s.searchTime():
		s.stop(s.mismatch)
	case s.gathers() && s.orphaned >= s.Timeout:
		s.stop(errors.New("rondo: the peer that was founding the job died before it had formed; start this worker again"))
	case s.contact == 0 && s.orphaned >= s.Timeout:
		s.stop(errors.New("rondo: founder 0 died before the job had formed; start the job again"))
	case s.contact == 0 && s.StartSpent+s.waited >= s.StartTimeout:
		s.stop(s.timeoutError())
	case heartbeat:
		s.knockRound()
	}
	if s.founding() && !s.stopped && s.waited >= s.lastLog+s.Timeout {
		s.lastLog = s.waited
		s.fx.Missing(s.missingFounders())
	}
}

func (s *startup) timeoutError() error {
	if s.gathers() {
		return s.peersTimeoutError()
	}
	if !s.founding() {
		return fmt.Errorf("rondo: found no running job in %v; check the addresses, or raise RONDO_START_TIMEOUT", s.StartTimeout)
	}
	if len(s.missingFounders()) == 0 {
		return fmt.Errorf("rondo: the job did not form in %v: all %d founders have started, but not all have exchanged messages "+
			"with founder 0; check that each can connect to the others, or raise RONDO_START_TIMEOUT", s.StartTimeout, s.Self.GetFounders())
	}
	return fmt.Errorf("rondo: the job did not form in %v: %s; start them, check the addresses, or raise RONDO_START_TIMEOUT",
		s.StartTimeout, s.describeMissing())
}
