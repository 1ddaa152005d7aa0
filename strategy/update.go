package strategy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/tensor"
)

// Variables returns the strategy's variables whose elements are of type T. They
// are in the order of their names, which is the same on every worker. Types with
// one tensor.DType, as int and int64 are, count as the same.
func Variables[T rondo.Element](s *Strategy) []*Variable[T] {
	var found []*Variable[T]
	for _, name := range slices.Sorted(maps.Keys(s.variables)) {
		if v := s.variables[name]; v.copies[0].DType() == tensor.DTypeOf[T]() {
			found = append(found, &Variable[T]{v})
		}
	}
	return found
}

// TrainableVariables returns those of [Variables] that [Gradients] accepts.
func TrainableVariables[T rondo.Element](s *Strategy) []*Variable[T] {
	return slices.DeleteFunc(Variables[T](s), func(v *Variable[T]) bool { return !v.Trainable() })
}

// Assign sets the variable from outside the replicas, so that it reads as the
// chief's value on every worker. The others give a value of the same length,
// which is used if the chief dies first. After an error nothing has changed.
//
// Of a sync-on-read sum, replica 0 gets the value and the other copies zeros.
// On a joiner that has yet to be admitted Assign does nothing, because the value
// comes from the job.
func (v *Variable[T]) Assign(ctx context.Context, value []T) error {
	s := v.v.s
	if s.joining() {
		return nil
	}
	received, err := Run(ctx, s, func(ctx context.Context, r *Replica) (tensor.Tensor, error) {
		if length := v.v.copies[0].Len(); len(value) != length {
			return tensor.Tensor{}, fmt.Errorf("strategy: cannot assign %d elements to variable %q, which has %d", len(value), v.Name(), length)
		}
		own := bulk.Clone(value)
		err := broadcastFirst(ctx, r.Group(), own, rondo.Named(fmt.Sprintf("assigning variable %q", v.Name())))
		return tensor.Vector(own...), err
	})
	for local, value := range received {
		v.v.assign(local, value, s.groups[local].Rank() == 0)
	}
	return err
}

// Update calls fn on each of this worker's copies in turn, from outside the
// replicas, to change it in place. It sends nothing, so every worker must change
// a mirrored variable alike, as it does from the result of [Strategy.Reduce].
func (v *Variable[T]) Update(fn func(data []T)) error {
	switch {
	case v.v.s.busy.Load():
		return errInReplica
	case fn == nil:
		return errors.New("strategy: Update needs a function")
	}
	for local := range v.v.copies {
		fn(kernel.Slice[T](v.v.on(local)))
	}
	return nil
}
