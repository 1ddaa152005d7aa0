package tests

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/strategy"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

// strategyOwnPath gives each worker a directory, as if it had a host to itself.
func strategyOwnPath(dir string, worker int) string {
	return filepath.Join(dir, fmt.Sprint("host ", worker), "run", "model.safetensors")
}

func strategyTask(s *strategy.Strategy) int {
	task, _ := s.Devices()[0].Task()
	return task
}

// Three jobs of different sizes share the epochs. Before the third, the latest
// file is on one host, an older one on another, and the chief has none.
func TestStrategyRestoresAtAnySizeFromAnyHost(t *testing.T) {
	strategyEachInput(t, func(t *testing.T, c strategyCounter, replicas int) {
		dir := t.TempDir()
		job := func(workers, firstStep, lastStep int) {
			c.before = func(ctx context.Context, s *strategy.Strategy) {
				strategyWant("restored", strategyMust(s.Restore(ctx, strategyOwnPath(dir, strategyTask(s)))), firstStep > 1)
			}
			rondotest.Run(t, workers, strategyProgram(func(ctx context.Context, s *strategy.Strategy) {
				c, next := c, firstStep
				c.between = func(ctx context.Context, s *strategy.Strategy, at strategy.Position) bool {
					strategyWant("step", at.Step, next)
					if next++; at.Step == lastStep {
						strategyOK(s.Save(ctx, strategyOwnPath(dir, strategyTask(s))))
					}
					return at.Step != lastStep
				}
				c.train(ctx, s)
			}), rondo.WithReplicas(replicas), strategyPatience)
		}
		move := func(to int) {
			strategyOK(os.Rename(filepath.Join(dir, "host 0"), filepath.Join(dir, fmt.Sprint("host ", to))))
		}
		job(3, 1, 2)
		move(1)
		job(2, 3, 5)
		move(3)
		job(4, 6, -1)
	})
}

func TestStrategyNextChiefSavesIfTheChiefDies(t *testing.T) {
	dir := t.TempDir()
	rondotest.Run(t, 3, strategyProgram(func(ctx context.Context, s *strategy.Strategy) {
		strategyMust(strategy.NewVariable[int8](ctx, s, "v", nil, nil))
		if strategyTask(s) == 0 {
			rondotest.From(ctx).Kill(0)
			return
		}
		strategyOK(s.Save(ctx, strategyOwnPath(dir, strategyTask(s))))
	}), strategyPatience)
	if files, _ := filepath.Glob(filepath.Join(dir, "*", "run", "*")); !slices.Equal(files, []string{strategyOwnPath(dir, 1)}) {
		t.Errorf("got the files %q, want only worker 1's", files)
	}
}

// The chief is cut off, and saves only after the others have evicted it and saved.
func TestStrategyEvictedChiefCannotOverwriteANewerCheckpoint(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "model")
	synctest.Test(t, func(t *testing.T) {
		overtaken := make(chan struct{})
		errs := rondotest.Start(t, 3, strategy.PerWorker(func(ctx context.Context, s *strategy.Strategy) error {
			v := strategyMust(strategy.NewVariable[int](ctx, s, "v", nil, nil))
			if strategyTask(s) == 0 {
				rondotest.From(ctx).Partition(0)
				<-overtaken
				strategyWant("takes itself for the chief", s.IsChief(), true)
				return s.Save(context.WithoutCancel(ctx), path)
			}
			if strategyTask(s) == 1 {
				defer close(overtaken)
			}
			strategyOK(strategyEach(ctx, s, func(r *strategy.Replica) { v.On(r)[0] = 1 }))
			return s.Save(ctx, path)
		})).Wait()
		if !errors.Is(errs[0], rondo.ErrNoQuorum) || errs[1] != nil || errs[2] != nil {
			t.Errorf("only worker 0 should fail, for want of a quorum: %v", errs)
		}
	})
	rondotest.Run(t, 1, strategyProgram(func(ctx context.Context, s *strategy.Strategy) {
		v := strategyMust(strategy.NewVariable[int](ctx, s, "v", nil, nil))
		strategyMust(s.Restore(ctx, path))
		strategyWant("the saved value", strategyMust(v.Read(ctx)), []int{1})
		strategyWant("files", len(strategyMust(os.ReadDir(dir))), 1)
	}))
}

// strategyModel is the state in testdata/checkpoint-v1.safetensors.
type strategyModel struct {
	weights *strategy.Variable[float32]
	half    *strategy.Variable[tensor.BFloat16]
	mask    *strategy.Variable[bool]
	seen    *strategy.Variable[int64]
	data    *strategy.Dataset[int]
}

const strategyFixture = "testdata/checkpoint-v1.safetensors"

func newStrategyModel(ctx context.Context, s *strategy.Strategy) strategyModel {
	return strategyModel{
		strategyMust(strategy.NewVariable[float32](ctx, s, "layer/weights", []int{2, 3}, nil)),
		strategyMust(strategy.NewVariable[tensor.BFloat16](ctx, s, "hälfte", []int{1}, nil)),
		strategyMust(strategy.NewVariable[bool](ctx, s, "mask", []int{3}, nil)),
		strategyMust(strategy.NewVariable[int64](ctx, s, "seen", nil, nil, strategy.SyncOnRead(rondo.Sum))),
		strategyMust(strategy.FromSlice(s, "train", strategyRange(10), 4, strategy.Epochs(2), strategy.Shuffle(7))),
	}
}

// train takes four steps.
func (m strategyModel) train(ctx context.Context) {
	for _, err := range strategy.Steps(ctx, m.data, func(_ context.Context, r *strategy.Replica, b strategy.Batch[int]) (bool, error) {
		copy(m.weights.On(r), []float32{1, 2, 3, 4, 5, -0.5})
		m.half.On(r)[0], m.mask.On(r)[1] = tensor.ToBFloat16(1.5), true
		m.seen.On(r)[0] += int64(len(b.Samples))
		return true, nil
	}) {
		if strategyOK(err); m.data.Position().Step == 4 {
			break
		}
	}
}

func (m strategyModel) check(ctx context.Context) {
	strategyWant("weights", strategyMust(m.weights.Read(ctx)), []float32{1, 2, 3, 4, 5, -0.5})
	strategyWant("half", strategyMust(m.half.Read(ctx)), []tensor.BFloat16{tensor.ToBFloat16(1.5)})
	strategyWant("mask", strategyMust(m.mask.Read(ctx)), []bool{false, true, false})
	strategyWant("seen", strategyMust(m.seen.Read(ctx)), []int64{14})
	strategyWant("position", m.data.Position(), strategy.Position{Epoch: 1, Step: 4, Samples: 4})
}

func TestStrategyWritesTheVersion1Format(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model")
	rondotest.Run(t, 2, strategyProgram(func(ctx context.Context, s *strategy.Strategy) {
		newStrategyModel(ctx, s).train(ctx)
		strategyOK(s.Save(ctx, path))
	}), strategyPatience)
	if got := strategyRead(path); !bytes.Equal(got, strategyRead(strategyFixture)) {
		t.Errorf("the format has changed: %q", got)
	}
}

// The rest of the epoch is pinned too: a position means nothing in another order.
func TestStrategyReadsTheVersion1Fixture(t *testing.T) {
	rondotest.Run(t, 3, strategyProgram(func(ctx context.Context, s *strategy.Strategy) {
		m := newStrategyModel(ctx, s)
		strategyWant("restored", strategyMust(s.Restore(ctx, strategyFixture)), true)
		m.check(ctx)
		strategyWant("the rest", strategyJoinedSteps(ctx, m.data, func(n int) []int { return []int{n} }), [][]int{{9, 2, 1, 8}, {7, 6}})
	}), rondo.WithReplicas(2), strategyPatience)
}

// Every truncation is refused. So is a changed bit in any byte, unless the file
// still means the same, as it does when a key of the header changes case.
func TestStrategyRefusesADamagedCheckpointByName(t *testing.T) {
	path, good := filepath.Join(t.TempDir(), "damaged.safetensors"), strategyRead(strategyFixture)
	rondotest.Run(t, 1, strategyProgram(func(ctx context.Context, s *strategy.Strategy) {
		m := newStrategyModel(ctx, s)
		restore := func(data []byte) error {
			strategyOK(os.WriteFile(path, data, 0o600))
			return strategyErr(s.Restore(ctx, path))
		}
		for length := range good {
			strategyFails(restore(good[:length]), path, "truncated")
		}
		strategyFails(restore(append(slices.Clone(good), 0)), path, "corrupt")
		strategyFails(restore(bytes.Replace(good, []byte(`version":"1"`), []byte(`version":"2"`), 1)), path, "later Rondo")
		strategyFails(restore([]byte("a text file that is no checkpoint")), path, "not a safetensors file")
		strategyWant("weights after the refusals", strategyMust(m.weights.Read(ctx)), make([]float32, 6))
		for i := range good {
			damaged := slices.Clone(good)
			damaged[i] ^= 1 << (i % 8)
			if err := restore(damaged); err != nil {
				strategyFails(err, path)
			} else {
				m.check(ctx)
			}
		}
	}))
}

func TestStrategyCheckpointErrorsReachEveryWorker(t *testing.T) {
	dir := t.TempDir()
	strategyOK(os.WriteFile(filepath.Join(dir, "1"), strategyRead(strategyFixture)[:100], 0o600))
	rondotest.Run(t, 2, strategyProgram(func(ctx context.Context, s *strategy.Strategy) {
		strategyFails(strategyErr(s.Restore(ctx, filepath.Join(dir, fmt.Sprint(strategyTask(s))))), filepath.Join(dir, "1"), "truncated")
		strategyFails(strategyErr(s.Restore(ctx, dir)), "path of a file")
		strategyFails(s.Save(ctx, dir), "path of a file")
		strategyFails(s.Save(ctx, filepath.Join(dir, "1", "model")), "not a directory")
		strategyMust(strategy.NewVariable[float32](ctx, s, "layer/weights", []int{2, 3}, nil))
		strategyWant("a file with more variables", strategyMust(s.Restore(ctx, strategyFixture)), true)
		strategyMust(strategy.FromPipelines(s, "train", strategySource(nil)))
		strategyFails(strategyErr(s.Restore(ctx, strategyFixture)), strategyFixture, "FromPipelines")
		strategyMust(strategy.NewVariable[float32](ctx, s, "new", nil, nil))
		strategyFails(strategyErr(s.Restore(ctx, strategyFixture)), strategyFixture, `no variable "new"`)
		strategyMust(strategy.NewVariable[bool](ctx, s, "mask", []int{4}, nil))
		strategyFails(strategyErr(s.Restore(ctx, strategyFixture)), strategyFixture, `"mask" is bool [3]`)
	}), strategyPatience)
}

const strategyLargeModel = 2 << 20

// The saver writes checkpoints without end. All elements have the number of the checkpoint.
var strategySaver = procs.Register("strategy-saver", func(args []string) error {
	return rondo.Run(context.Background(), strategyProgram(func(ctx context.Context, s *strategy.Strategy) {
		v := strategyMust(strategy.NewVariable[int32](ctx, s, "v", []int{strategyLargeModel}, nil))
		for n := int32(1); ; n++ {
			strategyOK(strategyEach(ctx, s, func(r *strategy.Replica) { copy(v.On(r), slices.Repeat([]int32{n}, strategyLargeModel)) }))
			strategyOK(s.Save(ctx, args[0]))
			fmt.Println("saved")
		}
	}))
})

func TestStrategyCheckpointSurvivesAKillInMidWrite(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "model")
	files := func() int { return len(strategyMust(os.ReadDir(dir))) }
	saver := procs.Start(t, strategySaver.With(path))
	saver.Await("saved")
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the saver was never seen with a second file open")
		}
		if files() == 1 {
			continue
		}
		if saver.Signal(syscall.SIGKILL); saver.Wait() == -1 && files() == 2 {
			break
		}
		saver = procs.Start(t, strategySaver.With(path)) // It had just finished that one.
		saver.Await("saved")
	}
	rondotest.Run(t, 1, strategyProgram(func(ctx context.Context, s *strategy.Strategy) {
		v := strategyMust(strategy.NewVariable[int32](ctx, s, "v", []int{strategyLargeModel}, nil))
		strategyWant("restored", strategyMust(s.Restore(ctx, path)), true)
		values := strategyMust(v.Read(ctx))
		strategyWant("is one whole checkpoint", values[0] > 0 && slices.Min(values) == slices.Max(values), true)
		strategyOK(s.Save(ctx, path))
		strategyWant("files after the next save", files(), 1)
	}))
}
