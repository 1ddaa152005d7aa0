package strategy_test

import (
	"context"
	"fmt"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/strategy"
)

func ExampleInitPerReplica() {
	run(func(ctx context.Context, s *strategy.Strategy) error {
		v, err := strategy.NewVariable(ctx, s, "v", nil, func(r *strategy.Replica, v []int) { v[0] = 10 + r.Rank() },
			strategy.SyncOnRead(rondo.Sum), strategy.InitPerReplica())
		if err != nil {
			return err
		}
		sum, err := v.Read(ctx)
		fmt.Println(sum)
		return err
	})
	// Output: [21]
}

// The model takes its width from the first sample.
func ExampleLazyVariable() {
	run(func(ctx context.Context, s *strategy.Strategy) error {
		data, err := strategy.FromSlice(s, "rows", [][]float32{{1, 2, 3}, {4, 5, 6}}, 2, strategy.Epochs(3))
		if err != nil {
			return err
		}
		step := func(ctx context.Context, r *strategy.Replica, batch strategy.Batch[[]float32]) (*strategy.Variable[float32], error) {
			return strategy.LazyVariable[float32](ctx, r, "w", []int{len(batch.Samples[0])}, nil)
		}
		for _, err := range strategy.Steps(ctx, data, step) {
			if err != nil {
				return err
			}
		}
		for _, v := range strategy.Variables[float32](s) {
			fmt.Println(v.Name(), v.Shape())
		}
		return nil
	})
	// Output: w [3]
}

func ExampleVariable_Update() {
	run(func(ctx context.Context, s *strategy.Strategy) error {
		w, err := strategy.NewVariable[float64](ctx, s, "w", []int{2}, nil)
		if err != nil {
			return err
		}
		if err := w.Assign(ctx, []float64{2, 4}); err != nil {
			return err
		}
		decay := func(weights []float64) {
			for i := range weights {
				weights[i] *= 0.5
			}
		}
		for _, v := range strategy.TrainableVariables[float64](s) {
			if err := v.Update(decay); err != nil {
				return err
			}
		}
		value, err := w.Read(ctx)
		fmt.Println(value)
		return err
	})
	// Output: [1 2]
}
