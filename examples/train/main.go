// Train fits a softmax regression on all the workers of a job. The weights come
// out bit for bit the same for any number of workers, and whoever dies:
//
//	go run ./cmd/rondo run -n 4 --kill 0@1s ./examples/train
//
// It makes up its own data, unless --data names a copy of Fashion-MNIST.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/examples/internal/mnist"
)

// demoPace makes the 150 steps on made-up data last 3 s on any machine, which
// leaves time to kill a worker.
const demoPace = 20 * time.Millisecond

func main() {
	log.SetFlags(0)
	t, err := configure()
	if err != nil {
		log.Fatal(err)
	}
	// On SIGTERM this worker leaves, and the others take over its shards.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	if err := rondo.Run(ctx, t.run, rondo.WithLeaveOnCancel()); err != nil {
		log.Fatal(err)
	}
}

func configure() (t trainer, err error) {
	t.out = os.Stdout
	dir := flag.String("data", "", "the `directory` of Fashion-MNIST, such as /usr/share/datasets/fashion-mnist (default: made-up data)")
	flag.IntVar(&t.epochs, "epochs", 3, "passes over the training set")
	flag.IntVar(&t.batch, "batch", 240, "examples in a step, over all workers")
	flag.IntVar(&t.shards, "shards", 12, "pieces of a batch, and so the most workers that get a share")
	flag.Float64Var(&t.rate, "rate", 0.1, "the learning rate")
	flag.DurationVar(&t.pace, "pace", 0, fmt.Sprintf("the least time that a step takes (default %v on made-up data)", demoPace))
	flag.Parse()
	switch {
	case flag.NArg() > 0:
		return t, fmt.Errorf("unexpected argument %q: name the data with --data", flag.Arg(0))
	case t.epochs < 1 || t.batch < 1 || t.shards < 1:
		return t, errors.New("--epochs, --batch and --shards must be at least 1")
	case t.pace < 0 || !(t.rate > 0) || math.IsInf(t.rate, 0):
		return t, errors.New("--rate must be a positive number, and --pace cannot be negative")
	case *dir != "":
		t.train, t.test, err = mnist.Load(*dir)
		return t, err
	}
	if !given("pace") {
		t.pace = demoPace
	}
	t.train, t.test = madeUp(12_000, 1), madeUp(2_000, 2)
	return t, nil
}

func given(name string) (found bool) {
	flag.Visit(func(f *flag.Flag) { found = found || f.Name == name })
	return found
}
