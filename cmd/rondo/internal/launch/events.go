package launch

import (
	"cmp"
	"fmt"
	"slices"
	"syscall"
	"time"
)

// An Action is what an [Event] does. Its text is the flag that asks for it.
type Action string

// The actions.
const (
	Kill      Action = "--kill"
	Terminate Action = "--term"
	Add       Action = "--add"
)

// All stands for every worker that is running when a signal is due.
const All = -1

// An Event is done to a job on purpose, Delay after it has formed.
type Event struct {
	Action Action
	// Number is that of the worker to signal, or All, or how many workers to add.
	Number int
	Delay  time.Duration
}

func (e Event) String() string {
	if e.Number == All {
		return fmt.Sprintf("%s all@%v", e.Action, e.Delay)
	}
	return fmt.Sprintf("%s %d@%v", e.Action, e.Number, e.Delay)
}

// A schedule hands out events in order of time, once it has been started.
type schedule struct {
	pending []Event
	origin  time.Time
	due     <-chan time.Time // Fires when pending[0] is due.
}

func newSchedule(events []Event) schedule {
	byDelay := func(a, b Event) int { return cmp.Compare(a.Delay, b.Delay) }
	return schedule{pending: slices.SortedStableFunc(slices.Values(events), byDelay)}
}

func (s *schedule) start() {
	s.origin = time.Now()
	s.arm()
}

func (s *schedule) next() Event {
	e := s.pending[0]
	s.pending = s.pending[1:]
	s.arm()
	return e
}

func (s *schedule) arm() {
	if len(s.pending) > 0 {
		s.due = time.After(s.pending[0].Delay - time.Since(s.origin))
	}
}

func (j *job) onEvent(e Event) {
	if e.Action == Add {
		j.add(e)
		return
	}
	targets := slices.DeleteFunc(slices.Clone(j.living), func(w *worker) bool { return e.Number != All && w.number != e.Number })
	if len(targets) == 0 {
		j.out.notef("%v: that worker is not running", e)
	}
	for _, w := range targets {
		if e.Action == Kill {
			w.group.Signal(syscall.SIGKILL)
			j.out.notef("killed worker %d, %v after the job formed", w.number, e.Delay)
		} else {
			w.terminated = true
			w.group.Signal(syscall.SIGTERM)
			j.out.notef("sent SIGTERM to worker %d, %v after the job formed", w.number, e.Delay)
		}
	}
}

func (j *job) add(e Event) {
	if j.stopping() || !j.hasMembers() {
		j.out.notef("%v: the job is ending", e)
		return
	}
	peers := addresses(j.living)
	for range e.Number {
		w, err := j.newWorker()
		if err == nil {
			err = j.start(w, "RONDO_JOIN="+peers)
		}
		if err != nil {
			j.out.notef("%v: %v", e, err)
			return
		}
		j.out.notef("added worker %d, %v after the job formed", w.number, e.Delay)
	}
}
