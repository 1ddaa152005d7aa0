package calls_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/tests/internal/reference"
	"github.com/rondo-go/rondo/tests/internal/scale"
)

var seededWorker = jobs.Program("seeded", func(ctx context.Context, g *rondo.Group, args []int) error {
	if err := reference.Sequence(ctx, g, args[0], args[1], args[2]); err != nil {
		return err
	}
	return behaviours(ctx, g)
})

func TestCallsMatchTheReferenceOnEveryTransport(t *testing.T) {
	seed := 100
	for _, transport := range jobs.Transports() {
		for _, l := range []struct{ workers, chunk, rounds int }{{2, 4096, 2}, {3, 64, 3}, {5, 200, 1}} {
			seed++
			command := seededWorker.With(fmt.Sprint(seed), fmt.Sprint(l.rounds*scale.Factor()), fmt.Sprint(l.chunk))
			t.Run(fmt.Sprintf("%s/%d workers", transport, l.workers), func(t *testing.T) {
				procs.StartJob(t, l.workers, command, jobs.Patient, "RONDO_TRANSPORT="+transport, fmt.Sprint("RONDO_CHUNK_SIZE=", l.chunk)).Succeeds()
			})
		}
	}
}

// dyingWorker repeats each of some collectives until a worker has died, and
// prints every outcome. Roots and others die by turns.
var dyingWorker = jobs.Program("dying", func(ctx context.Context, g *rondo.Group, args []int) error {
	for i, collective := range reference.Collectives[args[0]:args[1]] {
		c := reference.Case{Collective: collective, Type: "int32", Op: rondo.Sum, Length: 1 << 11, InPlace: true, Seed: 12}
		size, victimRank := g.Size(), (i+args[2])%2
		if g.Rank() == victimRank {
			time.AfterFunc(5*time.Millisecond, func() { _ = syscall.Kill(os.Getpid(), syscall.SIGKILL) })
		}
		for call := 0; g.Size() == size; call++ {
			outcome, err := c.Check(ctx, g)
			if err != nil {
				return err
			}
			if outcome.Err != nil && !errors.Is(outcome.Err, c.AfterDeath(victimRank == 0)) {
				return fmt.Errorf("%s: %w", collective, outcome.Err)
			}
			fmt.Printf("outcome of %s %d: %+v\n", collective, call, outcome)
		}
	}
	return reference.StillWorks(ctx, g, 2)
})

func TestCallsWithAProcessKilled(t *testing.T) {
	const perJob = 5
	for turn, transport := range jobs.Transports() {
		for from := 0; from < len(reference.Collectives); from += perJob {
			to := min(from+perJob, len(reference.Collectives))
			t.Run(transport+"/"+strings.Join(reference.Collectives[from:to], ","), func(t *testing.T) {
				command := dyingWorker.With(fmt.Sprint(from), fmt.Sprint(to), fmt.Sprint(turn))
				job := procs.StartJob(t, to-from+2, command, jobs.Patient, "RONDO_TRANSPORT="+transport, "RONDO_CHUNK_SIZE=512")
				var survivors [][]string
				for _, worker := range job.Workers {
					if worker.Wait() != -1 {
						lines := strings.Split(worker.Succeeds(), "\n")
						survivors = append(survivors, slices.DeleteFunc(lines, func(line string) bool { return !strings.HasPrefix(line, "outcome") }))
					}
				}
				if len(survivors) != 2 {
					t.Fatalf("%d workers survived, want 2", len(survivors))
				}
				if err := check.Equal(survivors[0], survivors[1]); err != nil {
					t.Errorf("the survivors disagree: %v", err)
				}
			})
		}
	}
}
