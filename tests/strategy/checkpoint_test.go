package strategy_test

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

// ownPath gives each worker a directory, as if it had a host to itself.
func ownPath(dir string, worker int) string {
	return filepath.Join(dir, fmt.Sprint("host ", worker), "run", "model.safetensors")
}

func taskOf(s *strategy.Strategy) int {
	task, _ := s.Devices()[0].Task()
	return task
}

// Three jobs of different sizes share the epochs. Before the third, the latest
// file is on one host, an older one on another, and the chief has none.
func TestStrategyRestoresAtAnySizeFromAnyHost(t *testing.T) {
	eachInput(t, func(t *testing.T, c sampleCounter, replicas int) {
		dir := t.TempDir()
		job := func(workers, firstStep, lastStep int) {
			c.before = func(ctx context.Context, s *strategy.Strategy) {
				expect("restored", must(s.Restore(ctx, ownPath(dir, taskOf(s)))), firstStep > 1)
			}
			rondotest.Run(t, workers, program(func(ctx context.Context, s *strategy.Strategy) {
				c, next := c, firstStep
				c.between = func(ctx context.Context, s *strategy.Strategy, at strategy.Position) bool {
					expect("step", at.Step, next)
					if next++; at.Step == lastStep {
						noError(s.Save(ctx, ownPath(dir, taskOf(s))))
					}
					return at.Step != lastStep
				}
				c.train(ctx, s)
			}), rondo.WithReplicas(replicas), patience)
		}
		move := func(to int) {
			noError(os.Rename(filepath.Join(dir, "host 0"), filepath.Join(dir, fmt.Sprint("host ", to))))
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
	rondotest.Run(t, 3, program(func(ctx context.Context, s *strategy.Strategy) {
		must(strategy.NewVariable[int8](ctx, s, "v", nil, nil))
		if taskOf(s) == 0 {
			rondotest.From(ctx).Kill(0)
			return
		}
		noError(s.Save(ctx, ownPath(dir, taskOf(s))))
	}), patience)
	if files, _ := filepath.Glob(filepath.Join(dir, "*", "run", "*")); !slices.Equal(files, []string{ownPath(dir, 1)}) {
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
			v := must(strategy.NewVariable[int](ctx, s, "v", nil, nil))
			if taskOf(s) == 0 {
				rondotest.From(ctx).Partition(0)
				<-overtaken
				expect("takes itself for the chief", s.IsChief(), true)
				return s.Save(context.WithoutCancel(ctx), path)
			}
			if taskOf(s) == 1 {
				defer close(overtaken)
			}
			noError(each(ctx, s, func(r *strategy.Replica) { v.On(r)[0] = 1 }))
			return s.Save(ctx, path)
		})).Wait()
		if !errors.Is(errs[0], rondo.ErrNoQuorum) || errs[1] != nil || errs[2] != nil {
			t.Errorf("only worker 0 should fail, for want of a quorum: %v", errs)
		}
	})
	rondotest.Run(t, 1, program(func(ctx context.Context, s *strategy.Strategy) {
		v := must(strategy.NewVariable[int](ctx, s, "v", nil, nil))
		must(s.Restore(ctx, path))
		expect("the saved value", must(v.Read(ctx)), []int{1})
		expect("files", len(must(os.ReadDir(dir))), 1)
	}))
}

// savedModel is the state in testdata/checkpoint-v1.safetensors.
type savedModel struct {
	weights *strategy.Variable[float32]
	half    *strategy.Variable[tensor.BFloat16]
	mask    *strategy.Variable[bool]
	seen    *strategy.Variable[int64]
	data    *strategy.Dataset[int]
}

const fixture = "testdata/checkpoint-v1.safetensors"

func newSavedModel(ctx context.Context, s *strategy.Strategy) savedModel {
	return savedModel{
		must(strategy.NewVariable[float32](ctx, s, "layer/weights", []int{2, 3}, nil)),
		must(strategy.NewVariable[tensor.BFloat16](ctx, s, "hälfte", []int{1}, nil)),
		must(strategy.NewVariable[bool](ctx, s, "mask", []int{3}, nil)),
		must(strategy.NewVariable[int64](ctx, s, "seen", nil, nil, strategy.SyncOnRead(rondo.Sum))),
		must(strategy.FromSlice(s, "train", upTo(10), 4, strategy.Epochs(2), strategy.Shuffle(7))),
	}
}

// train takes four steps.
func (m savedModel) train(ctx context.Context) {
	for _, err := range strategy.Steps(ctx, m.data, func(_ context.Context, r *strategy.Replica, b strategy.Batch[int]) (bool, error) {
		copy(m.weights.On(r), []float32{1, 2, 3, 4, 5, -0.5})
		m.half.On(r)[0], m.mask.On(r)[1] = tensor.ToBFloat16(1.5), true
		m.seen.On(r)[0] += int64(len(b.Samples))
		return true, nil
	}) {
		if noError(err); m.data.Position().Step == 4 {
			break
		}
	}
}

func (m savedModel) check(ctx context.Context) {
	expect("weights", must(m.weights.Read(ctx)), []float32{1, 2, 3, 4, 5, -0.5})
	expect("half", must(m.half.Read(ctx)), []tensor.BFloat16{tensor.ToBFloat16(1.5)})
	expect("mask", must(m.mask.Read(ctx)), []bool{false, true, false})
	expect("seen", must(m.seen.Read(ctx)), []int64{14})
	expect("position", m.data.Position(), strategy.Position{Epoch: 1, Step: 4, Samples: 4})
}

func TestStrategyWritesTheVersion1Format(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model")
	rondotest.Run(t, 2, program(func(ctx context.Context, s *strategy.Strategy) {
		newSavedModel(ctx, s).train(ctx)
		noError(s.Save(ctx, path))
	}), patience)
	if got := readVariable(path); !bytes.Equal(got, readVariable(fixture)) {
		t.Errorf("the format has changed: %q", got)
	}
}

// The rest of the epoch is pinned too: a position means nothing in another order.
func TestStrategyReadsTheVersion1Fixture(t *testing.T) {
	rondotest.Run(t, 3, program(func(ctx context.Context, s *strategy.Strategy) {
		m := newSavedModel(ctx, s)
		expect("restored", must(s.Restore(ctx, fixture)), true)
		m.check(ctx)
		expect("the rest", joinedSteps(ctx, m.data, func(n int) []int { return []int{n} }), [][]int{{9, 2, 1, 8}, {7, 6}})
	}), rondo.WithReplicas(2), patience)
}

// Every truncation is refused. So is a changed bit in any byte, unless the file
// still means the same, as it does when a key of the header changes case.
func TestStrategyRefusesADamagedCheckpointByName(t *testing.T) {
	path, good := filepath.Join(t.TempDir(), "damaged.safetensors"), readVariable(fixture)
	rondotest.Run(t, 1, program(func(ctx context.Context, s *strategy.Strategy) {
		m := newSavedModel(ctx, s)
		restore := func(data []byte) error {
			noError(os.WriteFile(path, data, 0o600))
			return errOf(s.Restore(ctx, path))
		}
		for length := range good {
			fails(restore(good[:length]), path, "truncated")
		}
		fails(restore(append(slices.Clone(good), 0)), path, "corrupt")
		fails(restore(bytes.Replace(good, []byte(`version":"1"`), []byte(`version":"2"`), 1)), path, "later Rondo")
		fails(restore([]byte("a text file that is no checkpoint")), path, "not a safetensors file")
		expect("weights after the refusals", must(m.weights.Read(ctx)), make([]float32, 6))
		for i := range good {
			damaged := slices.Clone(good)
			damaged[i] ^= 1 << (i % 8)
			if err := restore(damaged); err != nil {
				fails(err, path)
			} else {
				m.check(ctx)
			}
		}
	}))
}

func TestStrategyCheckpointErrorsReachEveryWorker(t *testing.T) {
	dir := t.TempDir()
	noError(os.WriteFile(filepath.Join(dir, "1"), readVariable(fixture)[:100], 0o600))
	rondotest.Run(t, 2, program(func(ctx context.Context, s *strategy.Strategy) {
		fails(errOf(s.Restore(ctx, filepath.Join(dir, fmt.Sprint(taskOf(s))))), filepath.Join(dir, "1"), "truncated")
		fails(errOf(s.Restore(ctx, dir)), "path of a file")
		fails(s.Save(ctx, dir), "path of a file")
		fails(s.Save(ctx, filepath.Join(dir, "1", "model")), "not a directory")
		must(strategy.NewVariable[float32](ctx, s, "layer/weights", []int{2, 3}, nil))
		expect("a file with more variables", must(s.Restore(ctx, fixture)), true)
		must(strategy.FromPipelines(s, "train", sourceOf(nil)))
		fails(errOf(s.Restore(ctx, fixture)), fixture, "FromPipelines")
		must(strategy.NewVariable[float32](ctx, s, "new", nil, nil))
		fails(errOf(s.Restore(ctx, fixture)), fixture, `no variable "new"`)
		must(strategy.NewVariable[bool](ctx, s, "mask", []int{4}, nil))
		fails(errOf(s.Restore(ctx, fixture)), fixture, `"mask" is bool [3]`)
	}), patience)
}

const largeModel = 2 << 20

// The saver writes checkpoints without end. All elements have the number of the checkpoint.
var saverWorker = procs.Register("strategy-saver", func(args []string) error {
	return rondo.Run(context.Background(), program(func(ctx context.Context, s *strategy.Strategy) {
		v := must(strategy.NewVariable[int32](ctx, s, "v", []int{largeModel}, nil))
		for n := int32(1); ; n++ {
			noError(each(ctx, s, func(r *strategy.Replica) { copy(v.On(r), slices.Repeat([]int32{n}, largeModel)) }))
			noError(s.Save(ctx, args[0]))
			fmt.Println("saved")
		}
	}))
})

func TestStrategyCheckpointSurvivesAKillInMidWrite(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "model")
	files := func() int { return len(must(os.ReadDir(dir))) }
	saver := procs.Start(t, saverWorker.With(path))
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
		saver = procs.Start(t, saverWorker.With(path)) // It had just finished that one.
		saver.Await("saved")
	}
	rondotest.Run(t, 1, program(func(ctx context.Context, s *strategy.Strategy) {
		v := must(strategy.NewVariable[int32](ctx, s, "v", []int{largeModel}, nil))
		expect("restored", must(s.Restore(ctx, path)), true)
		values := must(v.Read(ctx))
		expect("is one whole checkpoint", values[0] > 0 && slices.Min(values) == slices.Max(values), true)
		noError(s.Save(ctx, path))
		expect("files after the next save", files(), 1)
	}))
}
