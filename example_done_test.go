package rondo_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/rondo-go/rondo"
)

// A select can wait for a call and for other things, or poll it as MPI_Test does.
func ExampleHandle_Done() {
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		x := []int{1}
		h := rondo.StartAllReduce(ctx, g, x, x, rondo.Sum)
		for {
			select {
			case <-h.Done():
				_, err := h.Wait() // It does not block, and gives back the buffers.
				fmt.Println(x)
				return err
			case <-time.After(time.Minute):
				log.Print("still waiting")
			}
		}
	}, rondo.WithReplicas(2))
	if err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// [2]
	// [2]
}
