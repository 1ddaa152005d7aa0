package partitioned_test

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/parts"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tests/internal/scale"
)

// sweep runs a trial for the chunks of a job in turn, until one is over before its fault. Without -long it skips some.
func sweep(t *testing.T, stride int, trial func(t *testing.T, chunk int) (struck bool)) {
	stride *= 5 / scale.Repeats(5)
	if *scale.Long {
		stride = 1
	}
	chunk := 1
	for struck := true; struck && !t.Failed(); chunk += stride {
		struck = false
		bubble(t, fmt.Sprint("chunk ", chunk), func(t *testing.T) { struck = trial(t, chunk) })
	}
	if chunk < 20+stride {
		t.Errorf("the faults ended before chunk %d, so they missed most of the job", chunk)
	}
}

// The chunks cover the greeting, Init, steps, commits, saves and visits.
func TestADeathAtAnyChunkChangesNoBit(t *testing.T) {
	s := swarm{parts: 7, steps: 4}
	sweep(t, 17, func(t *testing.T, chunk int) bool {
		file := filepath.Join(t.TempDir(), "swarm")
		var armed first
		killed := succeeds(t, s.start(t, 3, func(m member) {
			m.p.File = file
			armed.Do(func() { m.AtChunk(chunk, func() { m.Kill(chunk % 3) }) })
		}))
		s.resumesAt(t, 2, file, s.steps)
		return killed == 1
	})
}

func TestThreeCopiesSurviveASecondDeathAtAnyChunkOfTheRecovery(t *testing.T) {
	sweep(t, 11, func(t *testing.T, chunk int) bool {
		var struck first
		killed := succeeds(t, swarm{parts: 9, steps: 5}.start(t, 4, func(m member) {
			m.p.Copies = 3
			m.once(&struck, 4, func() {
				m.AtChunk(chunk, func() { m.Kill(1 + chunk%3) })
				m.Kill(0)
			})
		}))
		return killed == 2
	})
}

// Each member's parts take several rounds to copy, so a commit is cut off with some of them delivered.
func TestADeathInALargeCommitLeavesTheLastOneWhole(t *testing.T) {
	for chunk := 10; chunk < scale.Repeats(100); chunk += 20 {
		bubble(t, fmt.Sprint("chunk ", chunk), func(t *testing.T) {
			var armed first
			killed := succeeds(t, swarm{parts: 9, steps: 4, ballast: 140_000}.start(t, 3, func(m member) {
				m.once(&armed, 3, func() { m.AtChunk(chunk, func() { m.Kill(1) }) })
			}))
			if killed != 1 {
				t.Error("the job ended before the death")
			}
		})
	}
}

func TestCopiesSurviveAnyFewerDeathsAtOnce(t *testing.T) {
	const workers = 5
	for victims := uint(1); victims < 1<<workers-1; victims++ {
		bubble(t, fmt.Sprintf("%05b", victims), func(t *testing.T) {
			var struck first
			killed := succeeds(t, small.start(t, workers, func(m member) {
				m.p.Copies = bits.OnesCount(victims) + 1
				m.once(&struck, 5, func() {
					for worker := range workers {
						if victims>>worker&1 == 1 {
							m.Kill(worker)
						}
					}
				})
			}))
			if killed != bits.OnesCount(victims) {
				t.Errorf("%d workers were killed", killed)
			}
		})
	}
}

// No commit comes between the deaths, so it is the recovery that has to make new copies.
func TestTwoCopiesSurviveOneDeathAfterAnother(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		var struck [4]first
		killed := succeeds(t, small.start(t, 5, func(m member) {
			m.p.CommitEvery = 100
			for worker := range struck {
				m.once(&struck[worker], 2+2*worker, func() { m.Kill(worker) })
			}
		}))
		if killed != len(struck) {
			t.Errorf("%d workers were killed", killed)
		}
	})
}

func TestCopiesAreNotOnTheirOwnersWorker(t *testing.T) {
	for victim := range 3 {
		bubble(t, fmt.Sprint(victim), func(t *testing.T) {
			var struck first
			succeeds(t, small.start(t, 3, func(m member) { m.once(&struck, 5, func() { m.Kill(victim) }) }, rondo.WithReplicas(3)))
		})
	}
}

func TestLosingEveryCopyIsOneErrorOnAll(t *testing.T) {
	killBoth := func(file string) func(member) {
		var struck first
		return func(m member) {
			m.p.File = file
			m.once(&struck, 5, func() {
				m.Kill(1)
				m.Kill(2)
			})
		}
	}
	bubble(t, "with no file", func(t *testing.T) {
		small.failsAlike(t, 5, killBoth(""), parts.ErrLost, "3 of the 13 parts", "replicas [1 2]", "since step 3", "raise Copies")
	})
	bubble(t, "with a file", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "swarm")
		small.failsAlike(t, 5, killBoth(file), parts.ErrLost, "resume from its file, at step 3")
		small.resumesAt(t, 3, file, 3)
	})
}

func TestADeathMovesOnlyItsPartsAndRepeatsOneInterval(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		var struck first
		o := newOwners()
		succeeds(t, swarm{parts: 30, steps: 10}.start(t, 4, func(m member) {
			o.watch(m)
			m.once(&struck, 8, func() { m.Kill(1) })
		}))
		for part, before := range o.byStep[6] {
			if after := o.byStep[10][part]; after != before && before != 1 {
				t.Errorf("part %d moved from replica %d to %d", part, before, after)
			}
			if runs := o.runs[[2]int{6, part}]; runs != 1 {
				t.Errorf("part %d ran step 6, which was committed, %d times", part, runs)
			}
		}
		if loads := o.loads(10); !slices.Equal(loads, []int{10, 10, 10}) {
			t.Errorf("the survivors have %v parts", loads)
		}
	})
}

func TestAMemberThatLeavesCleanlyIsReplacedToo(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		rondotest.Run(t, 3, func(ctx context.Context, g *rondo.Group) error {
			leaver := g.ID() == 1
			err := small.solve(ctx, g, func(m member) {
				if leaver {
					m.after(5, func() { _ = g.Close() })
				}
			})
			if leaver && err != nil {
				return nil
			}
			return err
		}, quiet)
	})
}

// A member that is told to stop in the middle of a step must not pass its context's error on to the others.
func TestAPreemptedMemberLeavesAndTheRestGoOn(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		o := newOwners()
		succeeds(t, small.start(t, 3, func(m member) {
			o.watch(m)
			step := m.p.Step
			m.p.Step = func(ctx context.Context, c *cell) (float64, error) {
				if m.g.ID() == 1 && c.Step == 5 {
					m.Terminate(1)
					<-ctx.Done()
					return 0, ctx.Err()
				}
				return step(ctx, c)
			}
		}, rondo.WithLeaveOnCancel()))
		if loads := o.loads(small.steps); len(loads) != 2 {
			t.Errorf("the last step ran on %d members, want 2", len(loads))
		}
	})
}

func TestAStragglersPartsGoToTheOthers(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		errs := small.start(t, 3, func(m member) {
			if m.g.ID() == 1 {
				m.after(5, func() { time.Sleep(time.Minute) })
			}
		}, rondo.WithStragglerTimeout(10*time.Second)).Wait()
		if err := errors.Join(errs[0], errs[2]); err != nil || !errors.Is(errs[1], rondo.ErrEvicted) {
			t.Errorf("the workers got %v", errs)
		}
	})
}
