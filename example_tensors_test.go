package rondo_test

import (
	"context"
	"fmt"
	"log"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tensor"
)

func ExampleAllReduceTensor() {
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		x, err := tensor.New([]int32{1, 2, 3, 4}, 2, 2)
		if err != nil {
			return err
		}
		_, err = rondo.AllReduceTensor(ctx, g, x, x, rondo.Sum)
		if g.Rank() == 0 {
			fmt.Println(x)
		}
		return err
	}, rondo.WithReplicas(3))
	if err != nil {
		log.Fatal(err)
	}
	// Output: [[3 6] [9 12]]
}

func ExampleFindGroup() {
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		if _, err := rondo.NewGroup(ctx, g, "reversed", []rondo.ID{1, 0}); err != nil {
			return err
		}
		found, err := rondo.FindGroup(g, "reversed")
		if g.Rank() == 0 {
			fmt.Println(found.Members())
		}
		return err
	}, rondo.WithReplicas(2))
	if err != nil {
		log.Fatal(err)
	}
	// Output: [1 0]
}
