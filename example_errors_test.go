package rondo_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/rondo-go/rondo"
)

func ExampleErrInvalid() {
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		_, err := rondo.Broadcast(ctx, g, []int{1}, 5) // There is no rank 5.
		fmt.Println(errors.Is(err, rondo.ErrInvalid))
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: true
}

func ExampleCallError() {
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		if g.Rank() == 2 {
			return nil // The root leaves.
		}
		_, err := rondo.Broadcast(ctx, g, []int{1}, 2)
		if about, ok := errors.AsType[*rondo.CallError](err); ok {
			fmt.Println(errors.Is(err, rondo.ErrRootLost), about.IDs)
		}
		return nil
	}, rondo.WithReplicas(3))
	if err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// true [2]
	// true [2]
}
