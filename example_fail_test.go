package rondo_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/rondo-go/rondo"
)

// A program that uses Join has no function to return an error from.
func ExampleGroup_Fail() {
	ctx := context.Background()
	worker, err := rondo.Join(ctx, rondo.WithReplicas(2))
	if err != nil {
		log.Fatal(err)
	}
	groups := worker.Groups()
	groups[1].Fail(errors.New("the disk is full"))

	result, err := rondo.Barrier(ctx, groups[0])
	fmt.Println(result.Contributors, "went on without", result.Lost, err)
	_ = worker.Close() // It returns the failed replica's cause.
	// Output: [0] went on without [1] <nil>
}
