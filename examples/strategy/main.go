// Strategy is a tour of data-parallel training. It fits y = 3x + 2, alone or as
// any number of workers, of which any may be killed or preempted:
//
//	go run ./cmd/rondo run -n 3 ./examples/strategy -checkpoint fit.safetensors -logdir logs
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/strategy"
	"github.com/rondo-go/rondo/tensor"
)

var (
	replicas   = flag.Int("replicas", 2, "replicas in each worker")
	epochs     = flag.Int("epochs", 10, "passes over the data")
	checkpoint = flag.String("checkpoint", "", "file to resume from, and to save after each epoch and on SIGTERM to all")
	logdir     = flag.String("logdir", "", "directory in which to write the loss for TensorBoard, in place of printing it")
	grace      = flag.Duration("grace", 30*time.Second, "the time from SIGTERM until a worker is killed")
)

func main() {
	flag.Parse()
	// On SIGTERM to some workers the rest train on. On SIGTERM to all they save a checkpoint.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	preemption := strategy.Preemption{Checkpoint: *checkpoint, Grace: *grace}
	if err := rondo.Run(ctx, preemption.PerWorker(train), rondo.WithReplicas(*replicas)); err != nil {
		log.Fatal(err)
	}
}

type point struct{ x, y float64 }

// train runs once on each worker.
func train(ctx context.Context, s *strategy.Strategy) error {
	points := make([]point, 100)
	for i := range points {
		x := float64(i)/50 - 1
		points[i] = point{x, 3*x + 2}
	}
	data, err := strategy.FromSlice(s, "points", points, 16, strategy.Epochs(*epochs), strategy.Shuffle(1))
	if err != nil {
		return err
	}
	line, err := strategy.NewVariable[float64](ctx, s, "line", []int{2}, nil)
	if err != nil {
		return err
	}
	if *checkpoint != "" {
		if _, err := s.Restore(ctx, *checkpoint); err != nil {
			return err
		}
	}

	m := model{line, strategy.NewSummaryWriter(os.Stdout), data}
	if *logdir != "" {
		m.summaries = strategy.NewTensorBoardWriter(*logdir)
	}
	for _, err := range strategy.Steps(ctx, data, m.step) {
		if errors.Is(err, strategy.ErrPreempted) {
			fmt.Printf("stopped after %d steps: %v\n", data.Position().Step, err)
		}
		if err == nil && *checkpoint != "" && data.Position().Samples == 0 {
			err = s.Save(ctx, *checkpoint)
		}
		if err != nil {
			return err
		}
	}

	fit, err := line.Read(ctx)
	if err == nil && s.IsChief() {
		fmt.Printf("y = %.2fx + %.2f after %d steps, %d replicas\n", fit[0], fit[1], data.Position().Step, s.Size())
	}
	return err
}

type model struct {
	line      *strategy.Variable[float64]
	summaries *strategy.SummaryWriter
	data      *strategy.Dataset[point]
}

// step runs on each replica, with its share of a batch.
func (m model) step(ctx context.Context, r *strategy.Replica, batch strategy.Batch[point]) (loss float64, err error) {
	line, gradient, n := m.line.On(r), make([]float64, 2), float64(batch.Total)
	for _, p := range batch.Samples {
		miss := line[0]*p.x + line[1] - p.y
		loss += miss * miss / n
		gradient[0] += 2 * miss * p.x / n
		gradient[1] += 2 * miss / n
	}

	gradients := strategy.NewGradients[float64](r, rondo.Sum)
	gradients.Add(ctx, m.line, gradient)
	if err := gradients.Wait(ctx); err != nil {
		return 0, err
	}
	for i := range line {
		line[i] -= 0.2 * gradient[i]
	}

	if at := m.data.Position(); at.Samples == 0 {
		err = m.summarize(ctx, r, at.Step, loss)
	}
	return loss, err
}

// summarize writes the loss of the whole batch, from replica 0. It is called for each epoch's first.
func (m model) summarize(ctx context.Context, r *strategy.Replica, step int, loss float64) error {
	sums, err := r.AllReduce(ctx, rondo.Sum, tensor.Scalar(loss))
	if err != nil {
		return err
	}
	if loss, err = tensor.At[float64](sums[0]); err != nil {
		return err
	}
	return m.summaries.Scalar(r, "loss", step, loss)
}
