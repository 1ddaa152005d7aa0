package main

import (
	"context"
	"fmt"
	"testing"

	"github.com/rondo-go/rondo/examples/internal/mnist"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/strategy"
)

// stripes returns one image of each class, in which two rows of its own are lit.
func stripes() []example {
	examples := make([]example, mnist.Classes)
	for class := range examples {
		pixels := make([]byte, mnist.Pixels)
		for i := range 2 * mnist.Side {
			pixels[2*mnist.Side*class+i] = 255
		}
		examples[class] = example{pixels, byte(class)}
	}
	return examples
}

// The last batch of each epoch has one image, which leaves a replica with none.
func TestTheNetworkLearnsThroughTheDeathOfTheChief(t *testing.T) {
	rondotest.Run(t, 3, strategy.PerWorker(func(ctx context.Context, s *strategy.Strategy) error {
		net, err := newNetwork(ctx, s)
		if err != nil {
			return err
		}
		data, err := strategy.FromSlice(s, "train", stripes(), 9, strategy.Epochs(25), strategy.Shuffle(1))
		if err != nil {
			return err
		}
		step := func(ctx context.Context, r *strategy.Replica, batch strategy.Batch[example]) (float32, error) {
			if r.Group().ID() == 0 && data.Position().Step == 2 {
				rondotest.From(ctx).Kill(0)
			}
			return net.learn(ctx, r, batch, 0.002)
		}
		for _, err := range strategy.Steps(ctx, data, step) {
			if err != nil {
				return err
			}
		}
		correct, err := strategy.Run(ctx, s, func(ctx context.Context, r *strategy.Replica) (int, error) {
			return net.countCorrect(ctx, r, strategy.Batch[example]{Samples: stripes()})
		})
		if err == nil && (s.Size() != 2 || correct[0] != 2*mnist.Classes) {
			err = fmt.Errorf("%d replicas label %d images correctly, want 2 and %d", s.Size(), correct[0], 2*mnist.Classes)
		}
		return err
	}))
}
