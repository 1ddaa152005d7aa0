package liveness

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

// worker follows the orders on its standard input. If BLOCKED_LOG names a level, the first record of that level or above
// blocks its log handler for ever.
var worker = procs.Register("worker", func([]string) error {
	logger := slog.Default()
	if name := os.Getenv("BLOCKED_LOG"); name != "" {
		var level slog.Level
		if err := level.UnmarshalText([]byte(name)); err != nil {
			return err
		}
		_, unread := io.Pipe()
		logger = slog.New(slog.NewTextHandler(unread, &slog.HandlerOptions{Level: level}))
	}
	return rondo.Run(context.Background(), obey, rondo.WithLogger(logger))
})

func obey(ctx context.Context, g *rondo.Group) error {
	orders := make(chan string)
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			orders <- lines.Text()
		}
	}()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case order := <-orders:
			if order == "finish" {
				return nil
			}
			if err := carryOut(ctx, g, order); err != nil {
				return err
			}
		}
	}
}

func carryOut(ctx context.Context, g *rondo.Group, order string) error {
	switch verb, argument, _ := strings.Cut(order, " "); verb {
	case "compute":
		goroutines, err := strconv.Atoi(argument)
		compute(goroutines)
		return err
	case "rest":
		computing.Store(false)
		return nil
	case "cancel":
		return cancelCall(ctx, g)
	}
	count := []int{1}
	if _, err := rondo.AllReduce(ctx, g, count, count, rondo.Sum); err != nil {
		return err
	}
	fmt.Println("counted", count[0])
	return nil
}

var computing atomic.Bool

// compute starts goroutines that never block or yield, and returns at once.
func compute(goroutines int) {
	fmt.Println("computing")
	computing.Store(true)
	for range goroutines {
		go func() {
			for computing.Load() {
			}
		}()
	}
}

// cancelCall makes a call that it has already given up, and so waits for the job's verdict.
func cancelCall(ctx context.Context, g *rondo.Group) error {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	if _, err := rondo.Barrier(ctx, g); !errors.Is(err, context.Canceled) || errors.Is(err, rondo.ErrEvicted) {
		return fmt.Errorf("a cancelled call gave %w", err)
	}
	fmt.Println("cancelled")
	return nil
}

func order(what string, workers ...*procs.Process) {
	for _, w := range workers {
		w.Send(what)
	}
}

// rollCall has the workers make a call, and checks that they and no others took part.
func rollCall(t *testing.T, workers ...*procs.Process) {
	t.Helper()
	order("count", workers...)
	for _, w := range workers {
		if got := w.Await(`^counted (\d+)$`)[1]; got != fmt.Sprint(len(workers)) {
			t.Fatalf("a worker counted %s members, want %d", got, len(workers))
		}
	}
}

// finish has the workers leave, and checks that all end well.
func finish(workers ...*procs.Process) {
	order("finish", workers...)
	for _, w := range workers {
		w.Succeeds()
	}
}
