package sim

import (
	"reflect"
	"testing"
	"time"
)

// traffic lets time pass, and returns the messages for each worker and beat.
func (s story) traffic(d time.Duration) (mean, most float64) {
	s.t.Helper()
	for _, w := range s.workers {
		w.sent = 0
	}
	s.wait(d)
	for _, w := range s.workers {
		rate := float64(w.sent) / float64(d/beat)
		mean, most = mean+rate/float64(len(s.workers)), max(most, rate)
	}
	return mean, most
}

func TestIdleTrafficStaysFlat(t *testing.T) {
	for _, n := range []int{9, 32, 256} {
		tell(t, 1, idle(n), func(s story) {
			s.wait(timeout)
			_, most := s.traffic(10 * beat)
			s.require(most <= 4.4, "a worker sent %.1f messages to a beat, want two pings and two pongs", most)
		})
	}
}

func TestAnIdleWorkerTicksOnlyToPing(t *testing.T) {
	tell(t, 5, idle(4), func(s story) {
		w := s.workers[0]
		w.ticks = 0
		s.wait(10 * beat)
		s.require(w.ticks <= 11, "%d ticks in 10 beats", w.ticks)
	})
}

func TestTheTrafficOfAFreezeStaysFlat(t *testing.T) {
	for _, n := range []int{32, 128} {
		tell(t, 1, idle(n), func(s story) {
			victim := s.workers[n/2]
			s.freeze(victim, deadline)
			mean, _ := s.traffic(7 * time.Second)
			s.requireJobOf(s.allBut(victim))
			s.require(mean <= 25, "the workers sent %.1f messages each to a beat", mean)
		})
	}
}

// On a crowded host the workers take turns, and so every answer is late.
func TestLateAnswersSoonStopSpreadingDoubt(t *testing.T) {
	tell(t, 1, idle(64), func(s story) {
		const turn = timeout * 3 / 10
		for _, w := range s.workers {
			var rest func()
			rest = func() {
				s.suspend(w, turn)
				s.after(turn+s.upTo(turn), nil, rest)
			}
			s.after(s.upTo(2*turn), nil, rest)
		}
		s.wait(2 * timeout)
		mean, _ := s.traffic(2 * timeout)
		s.requireJobOf(s.workers)
		s.require(mean <= 8, "the workers sent %.1f messages each to a beat", mean)
	})
}

func TestStateStaysFlatWhileWorkersAreReplaced(t *testing.T) {
	job := busy(4)
	job.replicas, job.think, job.syncIn = 1, beat/20, 3
	tell(t, 1, job, func(s story) {
		keeper := s.workers[0]
		size := func(deaths int) int {
			for range deaths {
				s.crash(s.living()[1+s.rng.IntN(3)])
				s.spawn(-1)
				s.wait(4 * beat)
				s.requireJobOf(s.living())
			}
			return footprint(reflect.ValueOf(keeper.machine), map[uintptr]bool{}) +
				footprint(reflect.ValueOf(keeper.replicas[0].ledger), map[uintptr]bool{})
		}
		early, late := size(20), size(200)
		s.require(late < early*3/2, "the state grew from %d to %d values", early, late)
	})
}

// footprint counts the values that package agree keeps. It stops at interfaces,
// which lead into the simulator, and counts a byte slice as one.
func footprint(v reflect.Value, seen map[uintptr]bool) int {
	n := 1
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() && !seen[v.Pointer()] {
			seen[v.Pointer()] = true
			n += footprint(v.Elem(), seen)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).Name != "state" { // That is protobuf's own.
				n += footprint(v.Field(i), seen)
			}
		}
	case reflect.Slice, reflect.Array, reflect.Map:
		if v.Type().Elem().Kind() != reflect.Uint8 {
			for _, element := range v.Seq2() {
				n += footprint(element, seen)
			}
		}
	}
	return n
}
