package rondo_test

import (
	"context"
	"fmt"
	"log"

	"github.com/rondo-go/rondo"
)

func ExampleEqualLengths() {
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		all := make([][]int, g.Size())
		_, err := rondo.AllGather(ctx, g, all, []int{g.Rank(), 7}, rondo.EqualLengths())
		fmt.Println(all)
		return err
	}, rondo.WithReplicas(2))
	if err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// [[0 7] [1 7]]
	// [[0 7] [1 7]]
}
