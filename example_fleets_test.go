package rondo_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"time"

	"github.com/rondo-go/rondo"
)

// Replica 2 waits for a message that will never come. Replica 0 frees it.
func ExampleGroup_Interrupt() {
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		switch g.ID() {
		case 0:
			if err := g.Interrupt(errors.New("the step diverged")); err != nil {
				return err
			}
		case 2:
			_, err := rondo.Recv(ctx, g, make([]float64, 8), 1, 0)
			fmt.Println(errors.Is(err, rondo.ErrInterrupted))
		}
		_, err := rondo.Resume(ctx, g)
		return err
	}, rondo.WithReplicas(3))
	if err != nil {
		log.Fatal(err)
	}
	// Output: true
}

// Replica 1 hangs. Replica 0 learns that from its deadline, and goes on without it.
func ExampleGroup_Evict() {
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		if g.ID() == 1 {
			<-ctx.Done()
			return ctx.Err()
		}
		brief, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
		defer cancel()
		_, err := rondo.Barrier(brief, g)
		if failed, ok := errors.AsType[*rondo.CallError](err); ok {
			if err := g.Evict(ctx, failed.Missing...); err != nil {
				return err
			}
		}
		result, err := rondo.Barrier(ctx, g)
		fmt.Println("lost", result.Lost)
		return err
	}, rondo.WithReplicas(2), rondo.WithLogger(slog.New(slog.DiscardHandler)))
	fmt.Println(errors.Is(err, rondo.ErrEvicted))
	// Output:
	// lost [1]
	// true
}
