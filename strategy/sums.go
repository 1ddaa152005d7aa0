package strategy

import (
	"context"
	"maps"
	"slices"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/minimum"
	"github.com/rondo-go/rondo/tensor"
)

// bequeathSums moves each sync-on-read sum to the first replica that stays, so that workers which leave take no part of it along.
func (s *Strategy) bequeathSums(ctx context.Context, stays bool) error {
	var sums []*variable
	for _, name := range slices.Sorted(maps.Keys(s.variables)) {
		if v := s.variables[name]; v.onRead != nil && *v.onRead == rondo.Sum {
			sums = append(sums, v)
		}
	}
	if len(sums) == 0 {
		return nil
	}
	ctx = minimum.Waive(ctx)
	var heirs PerReplica[bool]
	totals := make([]tensor.Tensor, len(sums))
	err := s.steadily(func() (err error) {
		for i, v := range sums {
			if totals[i], err = v.read(ctx); err != nil {
				return err
			}
			totals[i] = totals[i].Clone() // It must outlast the copies.
		}
		heirs, err = Run(ctx, s, func(ctx context.Context, r *Replica) (bool, error) {
			earlier := []bool{false}
			_, err := rondo.ExclusiveScan(ctx, r.Group(), earlier, []bool{stays}, rondo.Or, rondo.Named("finding who keeps the sums"))
			return stays && !earlier[0], err
		})
		return err
	})
	if err != nil {
		return err
	}
	for i, v := range sums {
		for local, heir := range heirs {
			v.assign(local, totals[i], heir)
		}
	}
	return nil
}
