// Package scheduler runs a replica actor and its reducer, one message at a time, on a goroutine that is at hand.
//
// Waking a goroutine costs more than a small collective does. So a caller that waits for its call handles the
// actors' messages itself, and a goroutine is started only when there is mail and nobody waits. The actors cannot
// tell: built with the tag defaultdispatcher, they run on proto.actor's own mailboxes and goroutines instead.
package scheduler

import (
	"sync"
	"sync/atomic"
)

// The bits of a scheduler's state.
const (
	taken = 1 << iota // Some goroutine has the turn.
	mail              // Messages wait that the holder of the turn, if there is one, has not seen.
)

// A Scheduler is a queue of messages and the turn to handle them. Whenever it has mail and the turn is free, exactly
// one goroutine has been asked to take the turn, so no message is left lying.
type Scheduler struct {
	state  atomic.Uint32
	parked atomic.Int32  // Counts the callers in Park.
	kick   chan struct{} // Asks one of them to take the turn.
	// background is made once, so that starting a goroutine allocates nothing.
	background func()

	mu    sync.Mutex
	inbox []letter // From goroutines that do not have the turn.

	// These belong to the holder of the turn. It handles batch from next on, and then later.
	batch []letter
	next  int
	later []letter
}

// A Goal is what a goroutine takes the turn for. It is checked between messages.
type Goal interface{ Reached() bool }

// New returns an idle scheduler.
func New() *Scheduler {
	s := &Scheduler{kick: make(chan struct{}, 1)}
	s.background = func() { s.Drive((*callerParked)(s)) }
	return s
}

// Drive handles messages until the goal is reached or none is left. It returns at once if another goroutine is
// handling them.
func (s *Scheduler) Drive(goal Goal) {
	if s.state.Or(taken)&taken == 0 {
		s.run(goal)
	}
}

// Park sleeps until there is mail or one of the channels is ready, and then drives.
func (s *Scheduler) Park(goal Goal, finished, cancelled, ended <-chan struct{}) {
	s.parked.Add(1)
	if s.state.Load() != mail {
		select {
		case <-s.kick:
		case <-finished:
		case <-cancelled:
		case <-ended:
		}
	}
	s.parked.Add(-1)
	// Even with its goal reached, this may be the caller that was asked to take the turn. Drive passes that duty on.
	s.Drive(goal)
}

// post queues a letter from any goroutine. It never handles one.
func (s *Scheduler) post(l letter) {
	s.mu.Lock()
	s.inbox = append(s.inbox, l)
	s.mu.Unlock()
	if s.state.Or(mail) == 0 {
		s.findDriver()
	}
}

// postAndDrive is post followed by Drive, but it wakes nobody if the scheduler is idle.
func (s *Scheduler) postAndDrive(l letter, goal Goal) {
	if !s.state.CompareAndSwap(0, taken) {
		s.post(l)
		s.Drive(goal)
		return
	}
	l.deliver()
	s.run(goal)
}

func (s *Scheduler) findDriver() {
	if s.parked.Load() == 0 {
		go s.background()
		return
	}
	select {
	case s.kick <- struct{}{}:
	default:
	}
}

// callerParked is the goal of a background goroutine. It makes way for a caller, which then need not be woken at the
// end of its call.
type callerParked Scheduler

func (s *callerParked) Reached() bool { return s.parked.Load() > 0 }

// run uses the turn and gives it up.
func (s *Scheduler) run(goal Goal) {
	for !goal.Reached() {
		if s.next == len(s.batch) && !s.nextBatch() {
			if s.state.CompareAndSwap(taken, 0) {
				return
			}
			continue
		}
		l := s.batch[s.next]
		s.batch[s.next] = letter{}
		s.next++
		l.deliver()
	}
	if s.next < len(s.batch) || len(s.later) > 0 || !s.state.CompareAndSwap(taken, 0) {
		s.state.Store(mail)
		s.findDriver()
	}
}

// nextBatch reports whether there are more messages.
func (s *Scheduler) nextBatch() bool {
	if s.state.Load()&mail != 0 {
		s.state.And(^uint32(mail))
		s.mu.Lock()
		s.later = append(s.later, s.inbox...)
		clear(s.inbox)
		s.inbox = s.inbox[:0]
		s.mu.Unlock()
	}
	s.batch, s.later = s.later, s.batch[:0]
	s.next = 0
	return len(s.batch) > 0
}
