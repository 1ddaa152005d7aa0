package partitioned_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/parts"
	"github.com/rondo-go/rondo/rondotest"
)

type counter = parts.Part[int, int, int]

// totalThroughADeath runs a step 12 times on 3 workers, and returns the sum of all that it returned.
func totalThroughADeath(t *testing.T, dieAfter int, step func(*counter) int) (total int) {
	var killed first
	succeeds(t, rondotest.Start(t, 3, func(ctx context.Context, g *rondo.Group) error {
		result, err := parts.Run(ctx, g, parts.Program[int, int, int]{
			Parts: 6, CommitEvery: 5,
			Init: func(context.Context, *counter) (int, error) { return 0, nil },
			Step: func(_ context.Context, c *counter) (int, error) {
				if c.Index == 0 {
					return c.Total + step(c), nil
				}
				return step(c), nil
			},
			Combine: func(a, b int) int { return a + b },
			Done: func(step, _ int) bool {
				if step == dieAfter {
					killed.Do(func() { rondotest.From(ctx).Kill(1) })
				}
				return step == 12
			},
		})
		if g.ID() == 0 {
			total = result.Total
		}
		return err
	}, quiet))
	return total
}

func TestARollbackLeavesTheProgramsOwnMemoryAlone(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		input := make([]int, 600)
		for i := range input {
			input[i] = i
		}
		before := slices.Clone(input)
		totalThroughADeath(t, 8, func(c *counter) int {
			c.State = input[100*c.Index+c.Step:][:4]
			return 0
		})
		if !slices.Equal(input, before) {
			t.Error("the input, on which the states were windows, was overwritten")
		}
	})
}

func TestAnEmptyStateIsNilWithOrWithoutARollback(t *testing.T) {
	for _, dieAfter := range []int{-1, 8} {
		bubble(t, "", func(t *testing.T) {
			notNil := totalThroughADeath(t, dieAfter, func(c *counter) (count int) {
				if c.State != nil {
					count++
				}
				c.State = []int{}
				return count
			})
			if notNil != 0 {
				t.Errorf("%d steps saw an empty state that was not nil", notNil)
			}
		})
	}
}

func TestMembersThatHandOverAtOnceLoseNoPart(t *testing.T) {
	for _, test := range []struct{ workers, copies, leaving, joining, left int }{
		{workers: 4, copies: 2, leaving: 3, left: 3},
		{workers: 3, copies: 2, leaving: 3, joining: 1, left: 3},
		{workers: 3, copies: 1, leaving: 1},
	} {
		bubble(t, "", func(t *testing.T) {
			var added first
			c := swarm{parts: 7, steps: 12}.start(t, test.workers, func(m member) {
				m.p.Copies = test.copies
				if id := int(m.g.ID()); id >= 0 && id < test.leaving {
					m.after(1, func() {
						go func() { _ = m.g.HandOver(t.Context()) }()
						time.Sleep(time.Millisecond) // On the fake clock, this lets that goroutine run until it waits.
					})
				}
				if test.joining > 0 {
					m.once(&added, 4, func() { m.join() })
				}
			})
			for worker, err := range c.Wait() {
				if worker < test.left != errors.Is(err, rondo.ErrClosed) || worker >= test.left && err != nil {
					t.Errorf("%+v: worker %d ended with %v", test, worker, err)
				}
			}
		})
	}
}

func TestResumingAFinishedRunWritesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.parts")
	var files []os.FileInfo
	for range 2 {
		bubble(t, "", func(t *testing.T) { succeeds(t, small.start(t, 2, func(m member) { m.p.File = path })) })
		file, err := os.Stat(path)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	if !os.SameFile(files[0], files[1]) {
		t.Error("the file was replaced")
	}
}
