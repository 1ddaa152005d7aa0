package jobs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

// The layouts that need no process. Any other is the name of a transport, and
// has a process for each replica.
const (
	OneWorker = "one worker"
	InMemory  = "workers in memory"
)

// ErrDoomed makes the replica of a [Scenario] that returns it die: its worker is
// killed or, if it has siblings there, it alone fails.
var ErrDoomed = errors.New("jobs: this replica is to die")

// A Scenario is a small job that can run in every layout. Its replicas may be
// in different processes, so they must share nothing but their calls.
type Scenario struct {
	replicas int
	fn       func(context.Context, *rondo.Group) error
	command  procs.Command
}

// NewScenario registers a scenario. Call it to initialise a package variable.
func NewScenario(name string, replicas int, fn func(context.Context, *rondo.Group) error) Scenario {
	command := Program(name, func(ctx context.Context, g *rondo.Group, _ []int) error {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
		defer cancel()
		err := fn(ctx, g)
		if errors.Is(err, ErrDoomed) {
			fmt.Println(ErrDoomed)
			return syscall.Kill(os.Getpid(), syscall.SIGKILL)
		}
		return err
	})
	return Scenario{replicas, fn, command}
}

// Run runs the scenario in every layout, each as a subtest.
func (s Scenario) Run(t *testing.T) {
	s.RunIn(t, append([]string{OneWorker, InMemory}, Transports()...)...)
}

// RunIn runs the scenario in the given layouts.
func (s Scenario) RunIn(t *testing.T, layouts ...string) {
	for _, layout := range layouts {
		t.Run(layout, func(t *testing.T) {
			switch layout {
			case OneWorker:
				s.inOneWorker(t)
			case InMemory:
				s.inMemory(t)
			default:
				s.inProcesses(t, layout)
			}
		})
	}
}

func (s Scenario) inOneWorker(t *testing.T) {
	RunReplicas(t, 1, s.replicas, func(ctx context.Context, g *rondo.Group) error {
		err := s.fn(ctx, g)
		if errors.Is(err, ErrDoomed) {
			return rondotest.ErrKilled
		}
		return err
	})
}

func (s Scenario) inMemory(t *testing.T) {
	Run(t, s.replicas, func(ctx context.Context, g *rondo.Group) error {
		err := s.fn(ctx, g)
		if errors.Is(err, ErrDoomed) {
			rondotest.From(ctx).Kill(int(g.ID()))
		}
		return err
	})
}

func (s Scenario) inProcesses(t *testing.T, transport string) {
	for _, worker := range procs.StartJob(t, s.replicas, s.command, Patient, "RONDO_TRANSPORT="+transport).Workers {
		if worker.Wait() != -1 || !strings.Contains(worker.Output(), ErrDoomed.Error()) {
			worker.Succeeds()
		}
	}
}

// RunReplicas is [Run] with several replicas in each worker. It checks each
// replica's error by itself, so one that is [rondotest.ErrKilled] hides no other.
func RunReplicas(t testing.TB, workers, replicas int, fn func(context.Context, *rondo.Group) error, opts ...rondo.Option) {
	t.Helper()
	Run(t, workers, func(ctx context.Context, g *rondo.Group) error {
		err := fn(ctx, g)
		if err != nil && !errors.Is(err, rondotest.ErrKilled) {
			t.Errorf("replica %d: %v", g.ID(), err)
			return rondotest.ErrKilled // It has been reported.
		}
		return err
	}, append(opts, rondo.WithReplicas(replicas))...)
}
