package fleets_test

import (
	"context"
	"errors"
	"fmt"
	"os/signal"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

// preemptible sums ones until a member has gone, and says how often each size came up.
var preemptible = procs.Register("preemptible", func(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	var opts []rondo.Option
	if slices.Contains(args, "leave") {
		opts = append(opts, rondo.WithLeaveOnCancel())
	}
	return rondo.Run(ctx, func(ctx context.Context, g *rondo.Group) error {
		for calls := 0; g.Size() == 3; calls++ {
			x := slices.Repeat([]int{1}, 1+calls%2*50_000)
			result, err := rondo.AllReduce(ctx, g, x, x, rondo.Sum)
			if err != nil {
				return err
			}
			if len(result.Lost) > 0 || x[len(x)-1] != len(result.Contributors) {
				return fmt.Errorf("the sum is %d, with %+v", x[len(x)-1], result)
			}
			if calls == 10 {
				fmt.Println("running")
			}
		}
		fmt.Println("went on among", g.Members())
		return nil
	}, opts...)
})

func TestSIGTERMToOneWorkerLetsTheOthersGoOn(t *testing.T) {
	job := procs.StartJob(t, 3, preemptible.With("leave"), jobs.Patient)
	job.Workers[0].Await("^running$")
	job.Workers[0].Signal(syscall.SIGTERM)
	for _, output := range job.Succeeds()[1:] {
		if !strings.Contains(output, "went on among [1 2]") || strings.Contains(output, "WARN") {
			t.Errorf("a healthy worker wrote:\n%s", output)
		}
	}
}

func TestWithoutLeaveOnCancelTheOthersErrorNamesIt(t *testing.T) {
	job := procs.StartJob(t, 3, preemptible, jobs.Patient)
	job.Workers[0].Await("^running$")
	job.Workers[0].Signal(syscall.SIGTERM)
	for _, w := range job.Workers[1:] {
		w.Fails("context canceled", "replica 0", "WithLeaveOnCancel")
	}
}

func TestTheOthersRedoTheOpenCallsOfAWorkerThatLeavesOnCancel(t *testing.T) {
	inFleet(t, func(f *fleet) {
		left := make(chan struct{})
		workers := f.found(3, func(ctx context.Context, g *rondo.Group) error {
			if g.ID() == 2 {
				<-left
			}
			if g.ID() != 0 {
				return count(ctx, g, 2)
			}
			// The context of a call need not come from the worker's.
			x := []int{1}
			anyone := rondo.StartRecv(context.WithoutCancel(ctx), g, []int{0}, 1, 0)
			_, err := rondo.AllReduce(ctx, g, x, x, rondo.Sum)
			f.check(errors.Join(check.Failed(err, context.Canceled), check.Failed(err, rondo.ErrClosed), check.Equal(x, []int{1}),
				check.Failed(check.Err(anyone.Wait()), context.Canceled),
				check.Failed(check.Err(rondo.Barrier(context.WithoutCancel(ctx), g)), context.Canceled)))
			return err
		}, rondo.WithLeaveOnCancel())
		settle()
		workers[0].terminate()
		f.succeed(workers[0])
		close(left)
		f.succeed(workers...)
	})
}

func TestAWorkerLeavesOnCancelWhileItsFunctionComputes(t *testing.T) {
	inFleet(t, func(f *fleet) {
		wentOn := make(chan struct{})
		errOwn := errors.New("the function's own error")
		workers := f.found(2, func(ctx context.Context, g *rondo.Group) error {
			if g.ID() < 2 {
				<-wentOn
				return errOwn
			}
			return count(ctx, g, 2)
		}, rondo.WithLeaveOnCancel(), rondo.WithReplicas(2))
		settle()
		workers[0].terminate()
		f.succeed(workers[1])
		close(wentOn)
		f.check(check.Failed(workers[0].wait(), errOwn))
	})
}

// The leaver's calls end at any point, since it is cancelled by another's progress.
func TestACallCountsALeaversInputOnlyIfItSucceedsThere(t *testing.T) {
	for round := range 30 {
		inFleet(t, func(f *fleet) {
			var succeeded, counted atomic.Int64
			var terminate atomic.Pointer[context.CancelFunc]
			begin := make(chan struct{})
			workers := f.found(3, func(ctx context.Context, g *rondo.Group) error {
				<-begin
				for calls := 0; g.Size() == 3; calls++ {
					if g.ID() == 0 && calls == round {
						go (*terminate.Load())()
					}
					x := make([]int, 1+round%2*5000)
					result, err := rondo.AllReduce(ctx, g, x, x, rondo.Sum)
					switch {
					case err != nil:
						return err
					case len(result.Lost) > 0:
						return fmt.Errorf("%v were lost", result.Lost)
					case g.ID() == 1:
						succeeded.Add(1)
					case g.ID() == 0 && slices.Contains(result.Contributors, 1):
						counted.Add(1)
					}
				}
				return nil
			}, rondo.WithLeaveOnCancel())
			terminate.Store(&workers[1].terminate)
			close(begin)
			f.succeed(workers...)
			if succeeded.Load() != counted.Load() {
				f.Errorf("%d calls succeeded at the leaver, and %d counted its input", succeeded.Load(), counted.Load())
			}
		})
	}
}

func TestAFounderThatWaitsForTheRestLeavesOnCancel(t *testing.T) {
	inFleet(t, func(f *fleet) {
		never := func(context.Context, *rondo.Group) error { return errors.New("the job has formed") }
		polite := f.start(never, rondo.WithRank(0, 3), rondo.WithLeaveOnCancel())
		plain := f.start(never, rondo.WithRank(1, 3))
		settle()
		polite.terminate()
		plain.terminate()
		f.succeed(polite)
		f.check(check.Failed(plain.wait(), context.Canceled, "gave up waiting"))
	})
}

func TestAJoinerThatWaitsLeavesOnCancel(t *testing.T) {
	inFleet(t, func(f *fleet) {
		gone := make(chan struct{})
		fn := func(ctx context.Context, g *rondo.Group) error {
			if g.Size() > 0 {
				<-gone
			}
			if _, err := rondo.Sync(ctx, g, nil); err != nil {
				return err
			}
			return count(ctx, g, 2)
		}
		founders := f.found(2, fn)
		settle()
		joiner := f.start(fn, rondo.WithLeaveOnCancel())
		settle()
		joiner.terminate()
		f.succeed(joiner)
		settle()
		settle()
		close(gone)
		f.succeed(founders...)
	})
}
