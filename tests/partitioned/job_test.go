package partitioned_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/parts"
	"github.com/rondo-go/rondo/rondotest"
)

var quiet = rondo.WithLogger(slog.New(slog.DiscardHandler))

// bubble runs a subtest on a fake clock.
func bubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// member is one replica's view of a job, for a test to adjust.
type member struct {
	*rondotest.Cluster
	g *rondo.Group
	p *program
}

// after runs an action on this member each time that it has finished a step.
func (m member) after(step int, action func()) {
	done := m.p.Done
	m.p.Done = func(finished int, total float64) bool {
		if finished == step {
			action()
		}
		return done(finished, total)
	}
}

// once is after for an action that the first member to get there takes for the whole job.
func (m member) once(f *first, step int, action func()) {
	m.after(step, func() { f.Do(action) })
}

// first is a sync.Once whose later callers do not wait, since a wait for a mutex would stop a bubble's clock.
type first struct{ taken atomic.Bool }

func (f *first) Do(action func()) {
	if !f.taken.Swap(true) {
		action()
	}
}

// solve runs the program, and checks its outcome against the serial one.
func (s swarm) solve(ctx context.Context, g *rondo.Group, adjust func(member)) error {
	var got outcome
	p := s.program()
	p.Visit = func(part int, state []float64) error {
		if part != len(got.States) {
			return fmt.Errorf("part %d was visited in place of %d", part, len(got.States))
		}
		got.States = append(got.States, slices.Clone(state))
		return nil
	}
	if adjust != nil {
		adjust(member{rondotest.From(ctx), g, &p})
	}
	var err error
	if got.Result, err = parts.Run(ctx, g, p); err != nil {
		return err
	}
	if want := s.serial(); got.Result != want.Result || !slices.EqualFunc(got.States, want.States, slices.Equal) {
		return fmt.Errorf("the outcome is wrong (-want +got):\n%.2000s", cmp.Diff(want, got))
	}
	return nil
}

func (s swarm) start(t *testing.T, workers int, adjust func(member), opts ...rondo.Option) *rondotest.Cluster {
	t.Helper()
	fn := func(ctx context.Context, g *rondo.Group) error { return s.solve(ctx, g, adjust) }
	return rondotest.Start(t, workers, fn, append(opts, quiet)...)
}

// succeeds wants the right outcome on all workers that were not killed, and returns how many were.
func succeeds(t *testing.T, c *rondotest.Cluster) (killed int) {
	t.Helper()
	for worker, err := range c.Wait() {
		switch {
		case errors.Is(err, rondotest.ErrKilled):
			killed++
		case err != nil:
			t.Errorf("worker %d: %v", worker, err)
		}
	}
	return killed
}

// failsAlike runs a job in which Run is to fail with one text on all survivors, and to leave the group working.
func (s swarm) failsAlike(t *testing.T, workers int, adjust func(member), want error, phrases ...string) {
	t.Helper()
	rondotest.Run(t, workers, func(ctx context.Context, g *rondo.Group) error {
		failure := s.solve(ctx, g, adjust)
		if failure == nil || want != nil && !errors.Is(failure, want) {
			return fmt.Errorf("got %w, want %w", failure, want)
		}
		texts := make([][]byte, g.Size())
		if _, err := rondo.AllGather(ctx, g, texts, []byte(failure.Error())); err != nil {
			return err
		}
		if string(texts[0]) != failure.Error() {
			t.Errorf("replica %d got %q, and the first %q", g.ID(), failure, texts[0])
		}
		for _, phrase := range phrases {
			if !strings.Contains(failure.Error(), phrase) {
				t.Errorf("%q does not say %q", failure, phrase)
			}
		}
		return nil
	}, quiet)
}

// owners records which replica last ran each step of each part, and how often steps were run.
type owners struct {
	mu     sync.Mutex
	byStep map[int]map[int]rondo.ID
	runs   map[[2]int]int
}

func newOwners() *owners { return &owners{byStep: map[int]map[int]rondo.ID{}, runs: map[[2]int]int{}} }

func (o *owners) watch(m member) {
	step := m.p.Step
	m.p.Step = func(ctx context.Context, c *cell) (float64, error) {
		o.mu.Lock()
		if o.byStep[c.Step] == nil {
			o.byStep[c.Step] = map[int]rondo.ID{}
		}
		o.byStep[c.Step][c.Index] = m.g.ID()
		o.runs[[2]int{c.Step, c.Index}]++
		o.mu.Unlock()
		return step(ctx, c)
	}
}

// loads returns the numbers of parts that the replicas had in a step, from the lowest.
func (o *owners) loads(step int) (loads []int) {
	counts := map[rondo.ID]int{}
	for _, id := range o.byStep[step] {
		counts[id]++
	}
	for _, count := range counts {
		loads = append(loads, count)
	}
	slices.Sort(loads)
	return loads
}
