package strategy

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/cluster"
	"github.com/rondo-go/rondo/internal/collective"
)

// Strategy is one worker's part in a training job. It is not safe for
// concurrent use, and is valid until the function that was given it returns.
type Strategy struct {
	*worker
	variables map[string]*variable
	inputs    map[string]*input
}

// MultiWorkerMirrored is [Strategy], under TensorFlow's other name for it.
type MultiWorkerMirrored = Strategy

func newStrategy(groups []*rondo.Group) (*Strategy, error) {
	job := collective.Of(groups[0]).Replica().Worker().Job
	devices, err := job.LocalDevices(len(groups))
	return &Strategy{
		worker:    &worker{groups: groups, devices: devices, job: job, joiner: groups[0].Rank() < 0},
		variables: map[string]*variable{},
		inputs:    map[string]*input{},
	}, err
}

// String returns TensorFlow's name for the strategy.
func (s *Strategy) String() string { return "CollectiveAllReduceStrategy" }

// Size returns the number of replicas in sync, on all workers, as of the last
// collective call. It is 0 on a joiner that has yet to be admitted.
func (s *Strategy) Size() int { return s.groups[0].Size() }

// Workers counts the workers that are in the job now. It is collective, since
// workers may have different numbers of replicas.
func (s *Strategy) Workers(ctx context.Context) (int, error) {
	var counts PerReplica[int]
	err := s.steadily(func() (err error) {
		counts, err = Run(ctx, s, func(ctx context.Context, r *Replica) (int, error) {
			count := []int{0}
			if r.local == 0 {
				count[0] = 1
			}
			_, err := rondo.AllReduce(ctx, r.Group(), count, count, rondo.Sum, rondo.Named("Workers"))
			return count[0], err
		})
		return err
	})
	if err != nil {
		return 0, err
	}
	return counts[0], nil
}

// IsChief reports whether this worker has replica 0. If the chief dies, the
// next worker takes its place.
func (s *Strategy) IsChief() bool { return s.groups[0].Rank() == 0 }

// Devices returns the logical CPU devices of this worker, one for each replica.
func (s *Strategy) Devices() []cluster.Device { return slices.Clone(s.devices) }

// Clone returns a strategy with the same replicas, variables and datasets.
// Those made afterwards belong to only one of the two. It is an error in a job
// with other workers, since they watch this one as a single member.
func (s *Strategy) Clone() (*Strategy, error) {
	if s.Size() != len(s.groups) {
		return nil, errors.New("strategy: cannot copy a strategy that watches the health of its peers: share the pointer")
	}
	return &Strategy{worker: s.worker, variables: maps.Clone(s.variables), inputs: maps.Clone(s.inputs)}, nil
}
