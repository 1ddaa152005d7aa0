package processes_test

import (
	"context"
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/tests/internal/scale"
)

const crowdBarriers = 60

// crowdWorker makes barriers. Halfway through, the replica whose ID is given kills its own process.
var crowdWorker = jobs.Program("crowd", func(ctx context.Context, g *rondo.Group, args []int) error {
	fmt.Println("formed")
	for i := range crowdBarriers {
		if i == crowdBarriers/2 && int(g.ID()) == args[0] {
			return syscall.Kill(os.Getpid(), syscall.SIGKILL)
		}
		result, err := rondo.Barrier(ctx, g)
		if err != nil {
			return err
		}
		if len(result.Lost) > 0 {
			fmt.Println("lost", result.Lost)
		}
	}
	fmt.Println("finished among", g.Size())
	return nil
})

// A crowd is a job with many more workers than the host has cores.
type crowd struct {
	workers int
	victim  int
	timeout time.Duration
}

func (c crowd) String() string { return fmt.Sprintf("%d workers lose rank %d", c.workers, c.victim) }

// Rank 0 leads view changes, so its successor has to connect to everyone.
var crowds = []crowd{{128, 0, 5 * time.Second}, {128, 77, 5 * time.Second}, {256, 0, time.Minute}, {256, 77, time.Minute}}

// crowdStages names the moments that run returns, as the units of a benchmark.
var crowdStages = []string{"s-to-form", "s-to-kill", "s-to-recover", "s-to-finish", "s-to-exit"}

// run requires that the victim alone is lost, and returns the time from the start to each of crowdStages.
func (c crowd) run(t testing.TB) (stages []time.Duration) {
	began := time.Now()
	job := procs.StartJob(t, c.workers, crowdWorker.With(fmt.Sprint(c.victim)), "RONDO_FAILURE_TIMEOUT="+c.timeout.String())
	stage := func(wait func(*procs.Process)) {
		for rank, p := range job.Workers {
			if rank != c.victim {
				wait(p)
			}
		}
		stages = append(stages, time.Since(began))
	}
	stage(func(p *procs.Process) { p.Await("^formed$") })
	stage(func(*procs.Process) { job.Workers[c.victim].Wait() })
	stage(func(p *procs.Process) { p.Await(fmt.Sprintf(`^lost \[%d\]$`, c.victim)) })
	stage(func(p *procs.Process) { p.Await(fmt.Sprintf("^finished among %d$", c.workers-1)) })
	stage(func(p *procs.Process) { p.Succeeds() })
	return stages
}

func TestACrowdOutlivesAKillAndLeavesCleanly(t *testing.T) {
	cases := []crowd{{24, 0, 5 * time.Second}}
	if *scale.Long {
		cases = crowds
	}
	for _, c := range cases {
		t.Run(c.String(), func(t *testing.T) { t.Log(crowdStages, c.run(t)) })
	}
}

func BenchmarkCrowd(b *testing.B) {
	for _, c := range crowds {
		b.Run(c.String(), func(b *testing.B) {
			latest := make([]time.Duration, len(crowdStages))
			for b.Loop() {
				for i, at := range c.run(b) {
					latest[i] = max(latest[i], at)
				}
			}
			for i, unit := range crowdStages {
				b.ReportMetric(latest[i].Seconds(), unit)
			}
		})
	}
}
