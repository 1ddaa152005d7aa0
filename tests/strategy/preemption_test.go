package strategy_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/strategy"
)

const (
	spotGrace  = 30 * time.Second
	spotEpochs = 4
	spotSteps  = spotEpochs * 9 // The samples make 9 batches of 7.
)

// spotJob is a training job that may be preempted. Its model is how often each sample was used, and it counts the samples
// in a sync-on-read sum as well.
type spotJob struct {
	*testing.T
	*rondotest.Cluster
	path     string
	stepTime time.Duration

	mu       sync.Mutex
	resumed  []int // The step at which each worker that found a checkpoint began.
	stopped  []int // The step at which each worker was preempted.
	finished []int // The number of replicas that each worker saw at the end.
}

// onSpot runs a test on a fake clock, with a job that it has yet to start.
func onSpot(t *testing.T, name string, stepTime time.Duration, test func(*spotJob)) {
	t.Run(name, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "spot.safetensors")
		synctest.Test(t, func(t *testing.T) { test(&spotJob{T: t, path: path, stepTime: stepTime}) })
	})
}

func (j *spotJob) start(workers int, opts ...rondo.Option) {
	j.Cluster = rondotest.Start(j.T, workers, strategy.Preemption{Checkpoint: j.path}.PerWorker(j.train), opts...)
}

func (j *spotJob) note(list *[]int, value int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	*list = append(*list, value)
}

func (j *spotJob) train(ctx context.Context, s *strategy.Strategy) error {
	data := must(strategy.FromSlice(s, "samples", upTo(samples), 7, strategy.Epochs(spotEpochs), strategy.Shuffle(5)))
	uses := must(strategy.NewVariable[int32](ctx, s, "uses", []int{samples}, nil))
	seen := must(strategy.NewVariable[int32](ctx, s, "seen", nil, nil, strategy.SyncOnRead(rondo.Sum)))
	if must(s.Restore(ctx, j.path)) {
		j.note(&j.resumed, data.Position().Step)
	}
	for _, err := range strategy.Steps(ctx, data, func(ctx context.Context, r *strategy.Replica, b strategy.Batch[int]) (int, error) {
		time.Sleep(j.stepTime)
		used := make([]int32, samples)
		for _, sample := range b.Samples {
			used[sample]++
			seen.On(r)[0]++
		}
		_, err := rondo.AllReduce(ctx, r.Group(), used, used, rondo.Sum)
		for sample, n := range used {
			uses.On(r)[sample] += n
		}
		return 0, err
	}) {
		if errors.Is(err, strategy.ErrPreempted) {
			j.note(&j.stopped, data.Position().Step)
		}
		if err != nil {
			return err
		}
	}
	expect("uses of each sample", must(uses.Read(ctx)), slices.Repeat([]int32{spotEpochs}, samples))
	expect("samples seen", must(seen.Read(ctx)), []int32{spotEpochs * samples})
	j.note(&j.finished, s.Size())
	return nil
}

func (j *spotJob) succeeds(workers ...int) {
	j.Helper()
	for _, w := range workers {
		if err := j.Err(w); err != nil {
			j.Fatalf("worker %d: %v", w, err)
		}
	}
}

// preempt gives some workers notice, one after the other, and checks that each exits within its grace period.
func (j *spotJob) preempt(gap time.Duration, workers ...int) {
	var exits sync.WaitGroup
	for _, w := range workers {
		j.Terminate(w)
		exits.Go(func() {
			start := time.Now()
			if err := j.Err(w); err != nil || time.Since(start) >= spotGrace {
				j.Errorf("worker %d ended %v after its notice, with the error %v", w, time.Since(start), err)
			}
		})
		time.Sleep(gap)
	}
	exits.Wait()
}

// resume checks that there is one checkpoint, of the step at which the last worker stopped, and that a new job finishes from it.
func (j *spotJob) resume() {
	j.Helper()
	if file, err := os.ReadFile(j.path); err != nil || !strings.Contains(string(file), `"rondo.saves":"1"`) {
		j.Fatalf("there is not just one checkpoint: %v\n%.600q", err, file)
	}
	last := slices.Max(j.stopped)
	j.start(2)
	j.succeeds(0, 1)
	if last == 0 || last >= spotSteps || !slices.Equal(j.resumed, []int{last, last}) || !slices.Equal(j.finished, []int{2, 2}) {
		j.Errorf("workers stopped at steps %v, resumed at %v, and finished among %v", j.stopped, j.resumed, j.finished)
	}
}

func TestStrategyTrainsOnWhenSomeArePreempted(t *testing.T) {
	for _, stepTime := range []time.Duration{250 * time.Millisecond, 8 * time.Second} {
		for _, leavers := range [][]int{{0}, {2}, {1, 0}} {
			onSpot(t, fmt.Sprint(leavers, " with steps of ", stepTime), stepTime, func(j *spotJob) {
				j.start(3, rondo.WithReplicas(2))
				time.Sleep(2*stepTime + time.Millisecond)
				j.preempt(100*time.Millisecond, leavers...)
				j.succeeds(0, 1, 2)
				rest := 3 - len(leavers)
				if _, err := os.Stat(j.path); err == nil || !slices.Equal(j.finished, slices.Repeat([]int{2 * rest}, rest)) {
					j.Errorf("workers finished among %v, and looking for a checkpoint gave %v", j.finished, err)
				}
			})
		}
	}
}

func TestStrategySavesOnceWhenAllArePreempted(t *testing.T) {
	for _, stepTime := range []time.Duration{700 * time.Millisecond, 20 * time.Second} {
		for _, gap := range []time.Duration{0, 30 * time.Millisecond, 900 * time.Millisecond, 5 * time.Second} {
			onSpot(t, fmt.Sprint("steps of ", stepTime, " and notices ", gap, " apart"), stepTime, func(j *spotJob) {
				j.start(4, rondo.WithReplicas(2))
				time.Sleep(3*stepTime - 10*time.Millisecond) // So the first two notices lie on either side of a step's end.
				j.preempt(gap, 0, 3, 1, 2)
				if together := gap < time.Second; together && slices.Min(j.stopped) != slices.Max(j.stopped) {
					j.Errorf("the workers stopped at steps %v", j.stopped)
				}
				if gap < time.Second && stepTime > spotGrace/10 && j.stopped[0] != 3 {
					j.Errorf("they began a step that outlasts the wait for notices, and stopped at step %d", j.stopped[0])
				}
				j.resume()
			})
		}
	}
}

func TestStrategySavesOnPreemptionBelowItsMinimum(t *testing.T) {
	onSpot(t, "after a worker has left", time.Second, func(j *spotJob) {
		j.start(3, rondo.WithMinReplicas(3))
		time.Sleep(2500 * time.Millisecond)
		j.preempt(0, 0)
		time.Sleep(5 * time.Second) // The others wait for a joiner.
		j.preempt(300*time.Millisecond, 2, 1)
		j.resume()
	})
	onSpot(t, "or goes on with a replacement", time.Second, func(j *spotJob) {
		j.start(3, rondo.WithMinReplicas(3))
		time.Sleep(2500 * time.Millisecond)
		j.preempt(5*time.Second, 0, 1)
		j.succeeds(2, j.Restart(0, 1)[0], 4)
		expect("replicas at the end", j.finished, []int{3, 3, 3})
	})
}

func TestStrategySavesOnPreemptionThroughADeath(t *testing.T) {
	for chunk := 1; chunk <= 40; chunk += 3 {
		onSpot(t, fmt.Sprint("of the chief at chunk ", chunk), time.Second, func(j *spotJob) {
			j.start(3)
			time.Sleep(2500 * time.Millisecond)
			j.AtChunk(chunk, func() { j.Kill(0) })
			j.Terminate(0)
			j.preempt(0, 1, 2)
			j.Wait() // The chief's function may outlast its death, and note where it stopped.
			// The sum of samples seen may lack the dead worker's, so only the position is checked.
			j.Cluster = rondotest.Start(j.T, 1, program(func(ctx context.Context, s *strategy.Strategy) {
				data := must(strategy.FromSlice(s, "samples", upTo(samples), 7))
				must(s.Restore(ctx, j.path))
				j.mu.Lock()
				defer j.mu.Unlock()
				expect("steps at the stop", j.stopped[len(j.stopped)-2:], slices.Repeat([]int{data.Position().Step}, 2))
			}))
			j.succeeds(0)
		})
	}
}

func TestStrategyOutlivesWorkersThatCannotLeaveInGoodOrder(t *testing.T) {
	onSpot(t, "a joiner that is not yet admitted", 10*time.Second, func(j *spotJob) {
		j.start(2)
		time.Sleep(time.Second)
		joiner := j.Add()
		j.Terminate(joiner)
		start := time.Now()
		if err := j.Err(joiner); !errors.Is(err, strategy.ErrPreempted) || time.Since(start) > time.Second {
			j.Errorf("after %v: %v", time.Since(start), err)
		}
		j.succeeds(0, 1)
	})
	onSpot(t, "a worker that reaches no step", 0, func(j *spotJob) {
		j.Cluster = rondotest.Start(j.T, 2, strategy.Preemption{Grace: time.Second}.PerWorker(func(ctx context.Context, s *strategy.Strategy) error {
			if s.IsChief() {
				<-ctx.Done()
				return ctx.Err()
			}
			result, err := s.Sync(ctx)
			expect("the lost", result.Lost, []rondo.ID{0})
			return err
		}))
		j.Terminate(0)
		fails(j.Err(0), "no step within 1s", "Grace")
		j.succeeds(1)
	})
}

func TestStrategySyncEndsAPreemptedWorkerForGood(t *testing.T) {
	onSpot(t, "under a Launcher", 0, func(j *spotJob) {
		j.Cluster = rondotest.StartProgram(j.T, 2, func(ctx context.Context, opts ...rondo.Option) error {
			launcher := strategy.Launcher{Preemption: &strategy.Preemption{}}
			return launcher.Run(ctx, func(ctx context.Context, s *strategy.Strategy) (err error) {
				for ; err == nil; time.Sleep(time.Second) {
					_, err = s.Sync(ctx)
				}
				noError(ctx.Err())
				fails(errOf(s.Sync(ctx)), "preempted, as were all")
				return err
			}, opts...)
		})
		j.preempt(time.Second, 1, 0)
	})
}

func TestStrategyRefusesAPreemptionThatCannotWork(t *testing.T) {
	onSpot(t, "with WithLeaveOnCancel", 0, func(j *spotJob) {
		j.start(1, rondo.WithLeaveOnCancel())
		fails(j.Err(0), "WithLeaveOnCancel", "give only the Preemption")
	})
	onSpot(t, "with a negative grace", 0, func(j *spotJob) {
		fails(rondotest.Start(j.T, 1, strategy.Preemption{Grace: -1}.PerWorker(j.train)).Err(0), "Grace", "positive")
	})
	onSpot(t, "with a checkpoint that cannot be written", time.Second, func(j *spotJob) {
		j.Cluster = rondotest.Start(j.T, 2, strategy.Preemption{Checkpoint: filepath.Dir(j.path)}.PerWorker(j.train))
		j.Terminate(0)
		j.Terminate(1)
		fails(j.Err(0), "not a regular file")
		fails(j.Err(1), "not a regular file")
	})
	onSpot(t, "on a joiner that lacks it", time.Second, func(j *spotJob) {
		founder := true
		j.Cluster = rondotest.StartProgram(j.T, 1, func(ctx context.Context, opts ...rondo.Option) error {
			if founder {
				return rondo.Run(ctx, strategy.Preemption{}.PerWorker(j.train), opts...)
			}
			return rondo.Run(ctx, strategy.PerWorker(j.train), opts...)
		})
		founder = false
		fails(j.Err(j.Add()), "use of Preemption is false here and true in the job")
		j.succeeds(0)
	})
}
