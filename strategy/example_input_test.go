package strategy_test

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/rondo-go/rondo/strategy"
)

func ExampleDataset_Next() {
	run(func(ctx context.Context, s *strategy.Strategy) error {
		data, err := strategy.FromSlice(s, "numbers", []int{1, 2, 3, 4, 5}, 4, strategy.Epochs(2), strategy.SpanEpochs())
		if err != nil {
			return err
		}
		for {
			batches, err := data.Next(ctx)
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			fmt.Println(batches[0].Samples, batches[1].Samples)
		}
	})
	// Output:
	// [1 2] [3 4]
	// [5 1] [2 3]
	// [4] [5]
}
