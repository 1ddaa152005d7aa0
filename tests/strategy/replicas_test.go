package strategy_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/strategy"
	"github.com/rondo-go/rondo/tensor"
)

func replicaCases() []tableCase {
	return []tableCase{
		{"ReplicasAndTheirIDs", checkIDs},
		{"MergeCall", checkMerge},
		{"Errors", checkErrors},
		{"Misuse", checkMisuse},
		{"RuntimeConfiguration", checkConfigure},
		{"Summary", checkSummary},
		{"EventFile", checkEventFile},
		{"Copy", checkClone},
		{"Name", func(_ context.Context, s *strategy.MultiWorkerMirrored, _ place) {
			expect("name", fmt.Sprint(s), "CollectiveAllReduceStrategy")
		}},
	}
}

func checkIDs(ctx context.Context, s *strategy.Strategy, p place) {
	expect("replicas in sync", s.Size(), p.size())
	expect("chief", s.IsChief(), p.worker == 0)
	expect("devices", len(s.Devices()), p.replicas)
	ids := must(strategy.Run(ctx, s, func(_ context.Context, r *strategy.Replica) (string, error) {
		return fmt.Sprint(r.Rank(), r.Size(), r.Local(), r.Device()), nil
	}))
	job, task := p.task()
	for local := range p.replicas {
		want := fmt.Sprintf("%d %d %d /job:%s/replica:0/task:%d/device:CPU:%d", p.worker*p.replicas+local, p.size(), local, job, task, local)
		expect("rank, size, local ID and device", ids[local], want)
	}
}

func checkMerge(ctx context.Context, s *strategy.Strategy, p place) {
	merges := 0
	noError(each(ctx, s, func(r *strategy.Replica) {
		for round := range 3 {
			total := must(strategy.MergeCall(ctx, r, tensor.Scalar(round+1),
				func(ctx context.Context, s *strategy.Strategy, values strategy.PerReplica[tensor.Tensor]) (tensor.Tensor, error) {
					merges++
					return s.Reduce(ctx, rondo.Sum, values)
				}))
			same("merged", total, tensor.Scalar((round+1)*p.size()))
		}
	}))
	expect("merge functions run", merges, 3)
}

var errDeliberate = errors.New("the test's own error")

// nest goes by turns into a replica call and a merge call, and calls
// fault at the given level. Every level makes collective calls after that point,
// in which the replicas that did not fail wait.
func nest(ctx context.Context, s *strategy.Strategy, level int, fault func(rank int) error) error {
	return errOf(strategy.Run(ctx, s, func(ctx context.Context, r *strategy.Replica) (none bool, err error) {
		if level == 0 {
			if err := fault(r.Rank()); err != nil {
				return none, err
			}
		}
		_, err = strategy.MergeCall(ctx, r, r.Rank(), func(ctx context.Context, s *strategy.Strategy, ranks strategy.PerReplica[int]) (bool, error) {
			if level == 1 {
				if err := fault(slices.Max(ranks)); err != nil {
					return none, err
				}
			}
			if level < -1 {
				return none, nil
			}
			return none, nest(ctx, s, level-2, fault)
		})
		if err != nil {
			return none, err
		}
		return none, errOf(r.AllReduce(ctx, rondo.Sum, tensor.Scalar(1)))
	}))
}

func checkErrors(ctx context.Context, s *strategy.Strategy, p place) {
	ways := []func() error{func() error { return errDeliberate }, func() error { panic(errDeliberate) }}
	for level := range 4 {
		for _, fail := range ways {
			for _, everywhere := range []bool{true, false} {
				err := nest(ctx, s, level, func(rank int) error {
					if everywhere || rank == p.size()-1 {
						return fail()
					}
					return nil
				})
				fails(err, errDeliberate.Error())
				expect("is the same error", errors.Is(err, errDeliberate), everywhere || p.worker == p.workers-1)
				checkMerge(ctx, s, p)
			}
		}
	}
}

func checkMisuse(ctx context.Context, s *strategy.Strategy, p place) {
	fails(each(ctx, s, func(*strategy.Replica) { runtime.Goexit() }), "ended its goroutine")
	noError(each(ctx, s, func(*strategy.Replica) {
		fails(each(ctx, s, nil), "MergeCall")
		fails(s.Save(ctx, "unused"), "between steps")
		fails(errOf(strategy.FromSlice(s, "in a replica", []int{1}, 1)), "MergeCall")
	}))
	fails(errOf(s.Reduce(ctx, rondo.Sum, nil)), "give one for each")
	fails(errOf(s.Reduce(ctx, rondo.Sum, make([]tensor.Tensor, p.replicas))), "zero Tensor")
	if p.size() > 1 {
		shapes := valuesOf(ctx, s, func(r *strategy.Replica) tensor.Tensor {
			if r.Rank() == 0 {
				return must(tensor.Constant(1, 2, 3))
			}
			return must(tensor.Constant(1, 3, 2))
		})
		err := errOf(s.Reduce(ctx, rondo.Sum, shapes))
		expect("shapes that differ are a mismatch", errors.Is(err, rondo.ErrMismatch), true)
	}
	ended, cancel := context.WithCancel(ctx)
	defer cancel()
	if p.worker == 0 {
		cancel()
	}
	fails(each(ended, s, func(*strategy.Replica) {}), context.Canceled.Error())
	checkIDs(ctx, s, p)
}

func checkConfigure(_ context.Context, s *strategy.Strategy, p place) {
	other := func() strategy.RuntimeConfig {
		return strategy.RuntimeConfig{DeviceFilters: []string{"to_be_overridden"}, FusedOps: []string{"to_be_removed"}}
	}
	job, task := p.task()
	want := strategy.RuntimeConfig{
		Leader: "/job:worker/replica:0/task:0", DeviceFilters: []string{fmt.Sprintf("/job:%s/task:%d", job, task)},
		Fusion: true, FusedOps: []string{"CollectiveReduce"},
	}
	if p.chief {
		want.Leader = "/job:chief/replica:0/task:0"
	}
	given := other()
	expect("configuration", s.Configure(given), want)
	expect("the given one", given, other())
}

func checkSummary(ctx context.Context, s *strategy.Strategy, p place) {
	var out bytes.Buffer
	w := strategy.NewSummaryWriter(&out)
	noError(each(ctx, s, func(r *strategy.Replica) { noError(w.Scalar(r, "a", 7, float64(r.Rank()))) }))
	if p.worker != 0 {
		expect("records on another worker", out.String(), "")
		return
	}
	type record struct {
		Name  string
		Step  int
		Value *float64
	}
	var got record
	expect("lines", strings.Count(out.String(), "\n"), 1)
	noError(json.Unmarshal(out.Bytes(), &got))
	expect("record", got, record{"a", 7, new(0.0)})
}

func checkClone(ctx context.Context, s *strategy.Strategy, p place) {
	clone, err := s.Clone()
	if p.workers > 1 {
		fails(err, "health")
		return
	}
	noError(err)
	checkIDs(ctx, clone, p)
	must(strategy.NewVariable[int32](ctx, clone, "cloned", nil, nil))
	must(strategy.NewVariable[int32](ctx, s, "cloned", nil, nil))
}

func TestStrategySummaryIsJSONWhateverItHolds(t *testing.T) {
	const name = "a \"quoted\"\nname"
	var out bytes.Buffer
	rondotest.Run(t, 1, program(func(ctx context.Context, s *strategy.Strategy) {
		noError(each(ctx, s, func(r *strategy.Replica) {
			noError(strategy.NewSummaryWriter(&out).Scalar(r, name, 0, math.Inf(-1)))
		}))
	}))
	var got struct{ Name, Value string }
	if err := json.Unmarshal(out.Bytes(), &got); err != nil || got.Name != name || got.Value != "-Inf" || strings.Count(out.String(), "\n") != 1 {
		t.Errorf("wrote %q: %v", &out, err)
	}
}

func TestStrategyLauncherRefusals(t *testing.T) {
	refuses := func(l *strategy.Launcher, phrase string) {
		t.Helper()
		err := l.Run(t.Context(), func(context.Context, *strategy.Strategy) error { return nil })
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q: got %v, want %q", l.Devices, err, phrase)
		}
	}
	refuses(&strategy.Launcher{Resolver: func(string) string { return "" }, Devices: []string{"/cpu:0"}}, "exclude each other")
	refuses(&strategy.Launcher{Devices: []string{"/gpu:0"}}, "devices are CPUs")
	refuses(&strategy.Launcher{Devices: []string{"/cpu:0", "/cpu:0"}}, "once")
	refuses(&strategy.Launcher{Devices: []string{"/job:worker/task:1/cpu:0"}}, "not in this process")
	t.Setenv("TF_CONFIG", place{workers: 2}.tfConfig([]string{"127.0.0.1:1", "127.0.0.1:2"}))
	refuses(&strategy.Launcher{Devices: []string{"/cpu:0"}}, "TF_CONFIG")
}

func TestStrategyDeviceList(t *testing.T) {
	l := strategy.Launcher{Devices: []string{" /CPU:1", "/job:localhost/replica:0/task:0/device:CPU:0"}}
	if err := l.Run(t.Context(), func(_ context.Context, s *strategy.Strategy) error {
		expect("replicas", s.Size(), 2)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}

func TestStrategyKeepsLogicalDevices(t *testing.T) {
	var l strategy.Launcher
	if l.SetLogicalDevices(0) == nil || l.SetLogicalDevices(1025) == nil {
		t.Error("a number out of range was accepted")
	}
	if err := errors.Join(l.SetLogicalDevices(2), l.SetLogicalDevices(3), l.Run(t.Context(), func(_ context.Context, s *strategy.Strategy) error {
		fails(l.SetLogicalDevices(4), "cannot change")
		expect("devices", len(s.Devices()), 3)
		return l.SetLogicalDevices(3)
	})); err != nil {
		t.Fatal(err)
	}
}
