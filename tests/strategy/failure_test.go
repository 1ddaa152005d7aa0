package strategy_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/strategy"
	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/tests/internal/scale"
)

const (
	samples    = 61
	epochCount = 3
)

// sampleCounter is a training job whose model is how often each sample was used.
type sampleCounter struct {
	pipelines bool
	// during runs on each replica, between the two buckets of a step.
	during func(context.Context, *strategy.Replica, strategy.Position)
	// between runs on each worker after each step, and stops it by returning false.
	between func(context.Context, *strategy.Strategy, strategy.Position) bool
	// before runs once the variables and the dataset are made.
	before func(context.Context, *strategy.Strategy)
}

func (c sampleCounter) dataset(s *strategy.Strategy) (*strategy.Dataset[int], error) {
	all, epochs := upTo(samples), strategy.Epochs(epochCount)
	if !c.pipelines {
		return strategy.FromSlice(s, "samples", all, 7, epochs, strategy.Shuffle(5))
	}
	return strategy.FromPipelines(s, "samples", sourceOf(func(in strategy.InputContext) []int {
		return slices.DeleteFunc(slices.Clone(all), func(n int) bool { return n%in.Pipelines != in.Pipeline })
	}), epochs)
}

// train checks at the end of each epoch that every sample was used once in it.
func (c sampleCounter) train(ctx context.Context, s *strategy.Strategy) {
	data := must(c.dataset(s))
	counter := func(name string) *strategy.Variable[int32] {
		return must(strategy.NewVariable[int32](ctx, s, name, []int{samples}, nil))
	}
	counters := []*strategy.Variable[int32]{counter("first"), counter("second")}
	if c.before != nil {
		c.before(ctx, s)
	}
	step := func(ctx context.Context, r *strategy.Replica, b strategy.Batch[int]) (none struct{}, err error) {
		for i, v := range counters {
			used, g := make([]int32, samples), strategy.NewGradients[int32](r, rondo.Sum)
			for _, sample := range b.Samples {
				used[sample]++
			}
			g.Add(ctx, v, used)
			if err := g.Wait(ctx); err != nil {
				return none, err
			}
			for sample, n := range used {
				v.On(r)[sample] += n
			}
			if i == 0 && c.during != nil {
				c.during(ctx, r, data.Position())
			}
		}
		return none, nil
	}
	for _, err := range strategy.Steps(ctx, data, step) {
		noError(err)
		at := data.Position()
		for _, v := range counters {
			if at.Samples == 0 {
				expect("uses of each sample", must(v.Read(ctx)), slices.Repeat([]int32{int32(at.Epoch)}, samples))
			}
		}
		if c.between != nil && !c.between(ctx, s, at) {
			return
		}
	}
	expect("epochs", data.Position().Epoch, epochCount)
}

func eachInput(t *testing.T, test func(t *testing.T, c sampleCounter, replicas int)) {
	for _, pipelines := range []bool{false, true} {
		for replicas := 1; replicas <= 2; replicas++ {
			t.Run(fmt.Sprintf("pipelines=%v,replicas=%d", pipelines, replicas), func(t *testing.T) {
				test(t, sampleCounter{pipelines: pipelines}, replicas)
			})
		}
	}
}

// The death comes between two buckets, so one has the victim's samples and the
// other does not.
func TestStrategyUsesEachSampleOnceThroughADeathInMidEpoch(t *testing.T) {
	eachInput(t, func(t *testing.T, c sampleCounter, replicas int) {
		for victim := range 3 {
			var summaries bytes.Buffer
			writer := strategy.NewSummaryWriter(&lockedWriter{w: &summaries})
			var steps, chiefs atomic.Int32
			c.during = func(ctx context.Context, r *strategy.Replica, at strategy.Position) {
				noError(writer.Scalar(r, "step", at.Step, 0))
				if at.Step == 2 && r.Group().ID() == rondo.ID(victim*replicas) {
					rondotest.From(ctx).Kill(victim)
				}
			}
			c.between = func(_ context.Context, s *strategy.Strategy, at strategy.Position) bool {
				if at.Epoch == epochCount && s.IsChief() {
					expect("replicas at the end", s.Size(), 2*replicas)
					chiefs.Add(1)
					steps.Store(int32(at.Step))
				}
				return true
			}
			rondotest.Run(t, 3, program(c.train), rondo.WithReplicas(replicas), patience)
			if lines := strings.Count(summaries.String(), "\n"); chiefs.Load() != 1 || lines != int(steps.Load()) {
				t.Errorf("after the death of worker %d: %d chiefs, and %d summaries of %d steps", victim, chiefs.Load(), lines, steps.Load())
			}
		}
	})
}

type lockedWriter struct {
	mu sync.Mutex
	w  *bytes.Buffer
}

func (l *lockedWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.w.Write(p)
}

// A seed picks the chunk at which a worker dies, in whatever call that is.
func TestStrategySurvivesADeathAtAnyChunk(t *testing.T) {
	eachInput(t, func(t *testing.T, c sampleCounter, replicas int) {
		seeds := uint64(4)
		if *scale.Long {
			seeds = 300
		}
		for seed := range seeds {
			random := rand.New(rand.NewPCG(seed, 0))
			victim, chunk := random.IntN(3), 1+random.IntN(300)
			var arm sync.Once
			cluster := rondotest.Start(t, 3, program(func(ctx context.Context, s *strategy.Strategy) {
				cluster := rondotest.From(ctx)
				arm.Do(func() { cluster.AtChunk(chunk, func() { cluster.Kill(victim) }) })
				c.train(ctx, s)
			}), rondo.WithReplicas(replicas), patience)
			for worker, err := range cluster.Wait() {
				if (worker == victim) != errors.Is(err, rondotest.ErrKilled) || worker != victim && err != nil {
					t.Fatalf("seed %d, worker %d killed at chunk %d: worker %d: %v", seed, victim, chunk, worker, err)
				}
			}
		}
	})
}

// Each founder in turn dies and is replaced, so joiners alone finish the job.
// The minimum makes the survivor wait for each.
func TestStrategyJoinersGetVariablesAndPosition(t *testing.T) {
	eachInput(t, func(t *testing.T, c sampleCounter, replicas int) {
		var finished atomic.Int32
		c.during = func(ctx context.Context, r *strategy.Replica, at strategy.Position) {
			if id := int(r.Group().ID()); id == 0 && at.Step == 2 || id == replicas && at.Step == 12 {
				cluster := rondotest.From(ctx)
				cluster.Add()
				cluster.Kill(id / replicas)
			}
		}
		c.between = func(_ context.Context, s *strategy.Strategy, at strategy.Position) bool {
			if task, _ := s.Devices()[0].Task(); at.Epoch == epochCount && task >= 2*replicas {
				finished.Add(1)
			}
			return true
		}
		rondotest.Run(t, 2, program(c.train), rondo.WithReplicas(replicas), rondo.WithMinReplicas(2*replicas), patience)
		if finished.Load() != 2 {
			t.Errorf("%d joiners finished, want 2", finished.Load())
		}
	})
}

func TestStrategyGoesOnWhenAWorkerLeavesOrLosesAReplica(t *testing.T) {
	eachInput(t, func(t *testing.T, c sampleCounter, replicas int) {
		c.between = func(ctx context.Context, s *strategy.Strategy, at strategy.Position) bool {
			task, _ := s.Devices()[0].Task()
			if task == 1 && at.Step == 5 {
				rondotest.From(ctx).CrashActor(rondotest.Replica(1, replicas-1))
			}
			return task != 0 || at.Step < 3
		}
		errs := rondotest.Start(t, 3, program(c.train), rondo.WithReplicas(replicas), patience).Wait()
		if errs[0] != nil || errs[1] == nil || errs[2] != nil {
			t.Errorf("only worker 1 should fail: %v", errs)
		}
	})
}

func TestStrategySyncWithoutADataset(t *testing.T) {
	var joined atomic.Bool
	rondotest.Run(t, 2, program(func(ctx context.Context, s *strategy.Strategy) {
		joiner := s.Size() == 0
		v := must(strategy.NewVariable(ctx, s, "v", nil, func(_ *strategy.Replica, v []int) { v[0] = 42 }))
		total := must(strategy.NewVariable(ctx, s, "total", nil, func(_ *strategy.Replica, v []int) { v[0] = 1 }, strategy.SyncOnRead(rondo.Sum)))
		if joiner {
			fails(errOf(v.Read(ctx)), "already running")
		} else if s.IsChief() {
			rondotest.From(ctx).Add()
		}
		for s.Size() < 6 {
			must(s.Sync(ctx))
		}
		noError(each(ctx, s, func(r *strategy.Replica) { expect("v", v.On(r)[0], 42) }))
		expect("a sum, which a joiner adds nothing to", must(total.Read(ctx))[0], 4)
		if joiner {
			joined.Store(true)
		}
	}), rondo.WithReplicas(2), patience)
	if !joined.Load() {
		t.Error("the joiner did not finish")
	}
}

func TestStrategyUndoesAFailedStep(t *testing.T) {
	rondotest.Run(t, 2, program(func(ctx context.Context, s *strategy.Strategy) {
		v := must(strategy.NewVariable[int](ctx, s, "sum", nil, nil, strategy.SyncOnRead(rondo.Sum)))
		d := must(strategy.FromSlice(s, "d", upTo(12), 4))
		for _, poison := range []int{6, -1} {
			for _, err := range strategy.Steps(ctx, d, func(_ context.Context, r *strategy.Replica, b strategy.Batch[int]) (bool, error) {
				if v.On(r)[0] += b.Samples[0]; b.Samples[0] == poison {
					return false, errDeliberate
				}
				return true, nil
			}) {
				if err != nil {
					expect("position", d.Position(), strategy.Position{Step: 1, Samples: 4})
					expect("sum of the first step", must(v.Read(ctx))[0], 6)
				}
			}
			expect("finished", d.Position().Epoch == 1, poison < 0)
		}
		expect("sum", must(v.Read(ctx))[0], 66)
	}), rondo.WithReplicas(2), patience)
}

var counterWorker = procs.Register("strategy-counter", func([]string) error {
	c := sampleCounter{pipelines: true, during: func(ctx context.Context, r *strategy.Replica, at strategy.Position) {
		if r.Group().ID() == 0 && at.Step == 2 {
			fmt.Println("in mid-step")
			<-ctx.Done()
		}
	}}
	return rondo.Run(context.Background(), program(c.train), rondo.WithReplicas(2), rondo.WithMinReplicas(6), patience)
})

func TestStrategyOutlivesAKilledChiefProcess(t *testing.T) {
	job := procs.StartJob(t, 3, counterWorker)
	job.Workers[0].Await("in mid-step")
	job.Workers[0].Kill()
	job.StartJoiner()
	for _, w := range job.Workers[1:] {
		w.Succeeds()
	}
}
