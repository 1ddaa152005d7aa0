package partitioned_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
)

// join starts a worker, and lets the members hear of it.
func (m member) join(opts ...rondo.Option) {
	m.Add(opts...)
	time.Sleep(time.Second)
}

func TestAJoinerTakesPartsFromTheBusiestAndRepeatsNothing(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		var added first
		o := newOwners()
		succeeds(t, swarm{parts: 14, steps: 10}.start(t, 3, func(m member) {
			o.watch(m)
			m.once(&added, 4, func() { m.join() })
		}))
		for part, before := range o.byStep[6] {
			if after := o.byStep[7][part]; after != before && after != 3 {
				t.Errorf("part %d moved from replica %d to %d, which is not the joiner", part, before, after)
			}
		}
		if loads := o.loads(7); !slices.Equal(loads, []int{3, 3, 4, 4}) {
			t.Errorf("the members have %v parts", loads)
		}
		for run, count := range o.runs {
			if count != 1 {
				t.Errorf("step %d of part %d ran %d times", run[0], run[1], count)
			}
		}
	})
}

func TestADeathAtAnyChunkOfAnAdmissionChangesNoBit(t *testing.T) {
	sweep(t, 10, func(t *testing.T, chunk int) bool {
		var added first
		killed := succeeds(t, swarm{parts: 7, steps: 4}.start(t, 2, func(m member) {
			m.once(&added, 3, func() {
				m.join()
				m.AtChunk(chunk, func() { m.Kill(chunk % 3) })
			})
		}))
		return killed == 1
	})
}

func TestJoinersCanReplaceEveryFounder(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		var events [3]first
		killed := succeeds(t, small.start(t, 2, func(m member) {
			m.once(&events[0], 1, func() { m.join(rondo.WithReplicas(2)) })
			m.once(&events[1], 4, func() { m.Kill(0) })
			m.once(&events[2], 5, func() { m.Kill(1) })
		}))
		if killed != 2 {
			t.Errorf("%d workers were killed", killed)
		}
	})
}

// The second death is survived only if the copies were made good before the wait.
func TestBelowTheMinimumTheJobRepairsAndThenWaits(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		var struck first
		o := newOwners()
		c := small.start(t, 4, func(m member) {
			o.watch(m)
			m.once(&struck, 4, func() { m.Kill(1) })
		}, rondo.WithMinReplicas(4))
		time.Sleep(time.Minute)
		c.Kill(2)
		time.Sleep(time.Minute)
		c.Add()
		time.Sleep(time.Minute)
		c.Add()
		succeeds(t, c)
		if loads := o.loads(6); len(loads) != 4 {
			t.Errorf("step 6 ran on %d members, want 4", len(loads))
		}
	})
}

func TestAJoinerWithAnotherProgramIsTurnedAwayAlone(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		var added first
		errs := small.start(t, 2, func(m member) {
			if m.g.Rank() < 0 {
				m.p.Name = "flock"
			}
			m.once(&added, 1, func() { m.join() })
		}).Wait()
		if err := errors.Join(errs[:2]...); err != nil {
			t.Error(err)
		}
		if !errors.Is(errs[2], rondo.ErrMismatch) || !strings.Contains(errs[2].Error(), `Name is "flock" against "swarm"`) {
			t.Errorf("the joiner got %v", errs[2])
		}
	})
}
