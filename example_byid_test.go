package rondo_test

import (
	"context"
	"fmt"
	"log"

	"github.com/rondo-go/rondo"
)

// An ID names the same member after ranks have closed up.
func ExampleByID() {
	const root rondo.ID = 2
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		if g.ID() == 0 {
			return nil
		}
		if _, err := rondo.Barrier(ctx, g); err != nil {
			return err
		}
		x := []int{10 * int(g.ID())}
		_, err := rondo.Broadcast(ctx, g, x, int(root), rondo.ByID())
		fmt.Println("rank", g.Rank(), "has", x)
		return err
	}, rondo.WithReplicas(3))
	if err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// rank 0 has [20]
	// rank 1 has [20]
}
