// Gomlx trains a two-layer network on Fashion-MNIST. GoMLX computes the
// gradients and Rondo combines them, so workers can die and join as it trains:
//
//	go run ./cmd/rondo run -n 3 --kill 0@2s --restart 1 ./examples/gomlx
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/examples/internal/mnist"
	"github.com/rondo-go/rondo/strategy"
)

var (
	dataDir    = flag.String("data", "/usr/share/datasets/fashion-mnist", "directory of the four IDX files")
	epochs     = flag.Int("epochs", 3, "passes over the training set")
	batchSize  = flag.Int("batch", 240, "images in a step, over all workers")
	checkpoint = flag.String("checkpoint", "", "file to resume from, and to save after each epoch and on SIGTERM to all")
	grace      = flag.Duration("grace", 30*time.Second, "the time from SIGTERM until a worker is killed")
)

func main() {
	flag.Parse()
	// Load before joining, so that a joiner does not hold up the job.
	trainSet, testSet, err := mnist.Load(*dataDir)
	if err != nil {
		log.Fatal(err)
	}
	// On SIGTERM to some workers the rest train on. On SIGTERM to all they save a checkpoint.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	preemption := strategy.Preemption{Checkpoint: *checkpoint, Grace: *grace}
	err = rondo.Run(ctx, preemption.PerWorker(func(ctx context.Context, s *strategy.Strategy) error {
		return train(ctx, s, examplesOf(trainSet), examplesOf(testSet))
	}))
	if err != nil {
		log.Fatal(err)
	}
}

type example struct {
	pixels []byte
	label  byte
}

func examplesOf(set mnist.Set) []example {
	examples := make([]example, set.Len())
	for i := range examples {
		examples[i] = example{set.Image(i), set.Labels[i]}
	}
	return examples
}

func train(ctx context.Context, s *strategy.Strategy, trainSet, testSet []example) error {
	net, err := newNetwork(ctx, s)
	if err != nil {
		return err
	}
	data, err := strategy.FromSlice(s, "train", trainSet, *batchSize, strategy.Epochs(*epochs), strategy.Shuffle(1))
	if err != nil {
		return err
	}
	if *checkpoint != "" {
		if _, err := s.Restore(ctx, *checkpoint); err != nil {
			return err
		}
	}
	step := func(ctx context.Context, r *strategy.Replica, batch strategy.Batch[example]) (float32, error) {
		at := data.Position()
		progress := (float32(at.Epoch) + float32(at.Samples)/float32(len(trainSet))) / float32(*epochs)
		return net.learn(ctx, r, batch, 0.1*(1-progress))
	}
	replicas := s.Size()
	for losses, err := range strategy.Steps(ctx, data, step) {
		if err != nil {
			return err
		}
		at := data.Position()
		if s.IsChief() && (at.Step%50 == 0 || s.Size() != replicas) {
			fmt.Printf("step %d: loss %.4f, %d replicas\n", at.Step, losses[0], s.Size())
		}
		replicas = s.Size()
		if at.Samples == 0 && *checkpoint != "" {
			if err := s.Save(ctx, *checkpoint); err != nil {
				return err
			}
		}
	}
	return evaluate(ctx, s, net, testSet)
}

func evaluate(ctx context.Context, s *strategy.Strategy, net *network, testSet []example) error {
	data, err := strategy.FromSlice(s, "test", testSet, 1000)
	if err != nil {
		return err
	}
	correct := 0
	for counts, err := range strategy.Steps(ctx, data, net.countCorrect) {
		if err != nil {
			return err
		}
		correct += counts[0]
	}
	if s.IsChief() {
		fmt.Printf("test accuracy %.2f%% (%d of %d), %d replicas\n", 100*float64(correct)/float64(len(testSet)), correct, len(testSet), s.Size())
	}
	return nil
}
