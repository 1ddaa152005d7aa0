package strategy_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/cluster"
	"github.com/rondo-go/rondo/internal/harness"
	"github.com/rondo-go/rondo/internal/mesh"
	"github.com/rondo-go/rondo/strategy"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

// place is one worker of a layout.
type place struct {
	workers  int // the chief is one of them
	chief    bool
	replicas int // on each worker
	worker   int
}

func allLayouts() (layouts []place) {
	for replicas := 1; replicas <= 2; replicas++ {
		layouts = append(layouts, place{3, false, replicas, 0}, place{4, true, replicas, 0}, place{1, false, replicas, 0})
	}
	return append(layouts, place{2, false, 1, 0})
}

func (p place) String() string {
	return fmt.Sprintf("%dx%d,chief=%v", p.workers, p.replicas, p.chief)
}

func (p place) size() int { return p.workers * p.replicas }

func (p place) task() (job string, index int) {
	switch {
	case !p.chief:
		return "worker", p.worker
	case p.worker == 0:
		return "chief", 0
	}
	return "worker", p.worker - 1
}

func (p place) tfConfig(addresses []string) string {
	jobs := map[string][]string{"worker": addresses}
	if p.chief {
		jobs = map[string][]string{"chief": addresses[:1], "worker": addresses[1:]}
	}
	job, index := p.task()
	return fmt.Sprintf(`{"cluster":%s,"task":{"type":%q,"index":%d}}`, must(json.Marshal(jobs)), job, index)
}

// tableCase checks one behaviour on one worker, and panics if it is wrong.
type tableCase struct {
	name  string
	check func(context.Context, *strategy.Strategy, place)
}

func table() []tableCase {
	return slices.Concat(replicaCases(), valueCases(), variableCases(), inputCases(), batchCases())
}

// launch runs cases one after the other, so each also shows that the
// strategy works after the one before.
func launch(ctx context.Context, l *strategy.Launcher, p place, cases []tableCase, opts ...rondo.Option) error {
	if err := l.SetLogicalDevices(p.replicas); err != nil {
		return err
	}
	return l.Run(ctx, func(ctx context.Context, s *strategy.Strategy) error {
		for _, c := range cases {
			c.check(ctx, s, p)
		}
		return nil
	}, append(opts, patience)...)
}

// patience keeps a starved worker from being taken for a dead one.
var patience = rondo.WithFailureTimeout(time.Minute)

func TestStrategyTableInProcess(t *testing.T) {
	for _, c := range table() {
		t.Run(c.name, func(t *testing.T) {
			for _, p := range allLayouts() {
				t.Run(p.String(), func(t *testing.T) { inProcess(t, p, c) })
			}
		})
	}
}

// inProcess stands in for rondotest, which has no TF_CONFIG and so no chief.
func inProcess(t *testing.T, p place, c tableCase) {
	ctx := harness.With(t.Context(), harness.Hooks{Attach: mesh.NewFabric().Attach})
	addresses := []string{"127.0.0.1:1", "127.0.0.1:2", "127.0.0.1:3", "127.0.0.1:4"}[:p.workers]
	var workers errgroup.Group
	for p.worker = range p.workers {
		p, env := p, map[string]string{"TF_CONFIG": p.tfConfig(addresses)}
		workers.Go(func() error {
			l := &strategy.Launcher{Resolver: func(name string) string { return env[name] }}
			return launch(ctx, l, p, []tableCase{c}, rondo.WithLogger(slog.New(slog.NewTextHandler(t.Output(), nil))))
		})
	}
	if err := workers.Wait(); err != nil {
		t.Fatal(err)
	}
}

var tableWorker = procs.Register("strategy-table", func(args []string) error {
	p := allLayouts()[must(strconv.Atoi(args[0]))]
	p.worker = must(strconv.Atoi(args[1]))
	return launch(context.Background(), &strategy.Launcher{}, p, table())
})

func TestStrategyTableAcrossProcesses(t *testing.T) {
	for layout, p := range allLayouts() {
		t.Run(p.String(), func(t *testing.T) {
			var addresses []string
			for range p.workers {
				addresses = append(addresses, procs.Address(t))
			}
			var workers []*procs.Process
			for p.worker = range p.workers {
				command := tableWorker.With(strconv.Itoa(layout), strconv.Itoa(p.worker))
				workers = append(workers, procs.Start(t, command, "TF_CONFIG="+p.tfConfig(addresses)))
			}
			for _, w := range workers {
				w.Succeeds()
			}
		})
	}
}

func TestStrategyStartsFromASpec(t *testing.T) {
	ctx := harness.With(t.Context(), harness.Hooks{Attach: mesh.NewFabric().Attach})
	spec := cluster.Spec{"chief": {"127.0.0.1:1"}, "worker": {"127.0.0.1:2", "127.0.0.1:3"}}
	var workers errgroup.Group
	for worker := range 3 {
		p := place{workers: 3, chief: true, replicas: 2, worker: worker}
		l := &strategy.Launcher{Resolver: must(spec.Resolver(p.task()))}
		workers.Go(func() error { return launch(ctx, l, p, []tableCase{{"IDs", checkIDs}, {"Configure", checkConfigure}}) })
	}
	if err := workers.Wait(); err != nil {
		t.Fatal(err)
	}
}

// The checks below panic, so that they serve in a worker process too. The
// strategy turns the panic into an error with a stack.

func noError(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	noError(err)
	return value
}

func expect[T any](what string, got, want T) {
	if !reflect.DeepEqual(got, want) {
		panic(fmt.Sprintf("%s: got %v, want %v", what, got, want))
	}
}

func same(what string, got, want tensor.Tensor) {
	if !got.Equal(want) {
		panic(fmt.Sprintf("%s: got %v %v, want %v %v", what, got.DType(), got, want.DType(), want))
	}
}

func fails(err error, phrases ...string) {
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			panic(fmt.Sprintf("got the error %v, want one that says %q", err, phrase))
		}
	}
}

func errOf[T any](_ T, err error) error { return err }

// each runs a function that has no result.
func each(ctx context.Context, s *strategy.Strategy, fn func(*strategy.Replica)) error {
	return errOf(strategy.Run(ctx, s, func(_ context.Context, r *strategy.Replica) (struct{}, error) {
		fn(r)
		return struct{}{}, nil
	}))
}

func valuesOf(ctx context.Context, s *strategy.Strategy, fn func(*strategy.Replica) tensor.Tensor) strategy.PerReplica[tensor.Tensor] {
	return must(strategy.Run(ctx, s, func(_ context.Context, r *strategy.Replica) (tensor.Tensor, error) { return fn(r), nil }))
}

// program makes a function for rondotest from one that panics.
func program(fn func(context.Context, *strategy.Strategy)) func(context.Context, *rondo.Group) error {
	return strategy.PerWorker(func(ctx context.Context, s *strategy.Strategy) error {
		fn(ctx, s)
		return nil
	})
}

func upTo(n int) []int {
	numbers := []int{}
	for i := range n {
		numbers = append(numbers, i)
	}
	return numbers
}

func readVariable(path string) []byte { return must(os.ReadFile(path)) }
