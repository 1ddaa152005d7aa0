package rondo_test

import (
	"context"
	"fmt"
	"log"

	"github.com/rondo-go/rondo"
)

func ExampleNewGroup() {
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		if g.ID() == 1 {
			return nil // It is not listed, and takes no part.
		}
		ends, err := rondo.NewGroup(ctx, g, "ends", []rondo.ID{2, 0})
		if err != nil {
			return err
		}
		fmt.Println("replica", ends.ID(), "has rank", ends.Rank())
		return ends.Close()
	}, rondo.WithReplicas(3))
	if err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// replica 0 has rank 1
	// replica 2 has rank 0
}
