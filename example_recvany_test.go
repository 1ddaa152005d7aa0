package rondo_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/rondo-go/rondo"
)

// Rank 0 takes results as they come, until all the others have left or died.
func ExampleRecvAny() {
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		x := []int{10 * g.Rank()}
		if g.Rank() != 0 {
			_, err := rondo.Send(ctx, g, x, 0, 0)
			return err
		}
		for {
			result, err := rondo.RecvAny(ctx, g, x, 0)
			if errors.Is(err, rondo.ErrResized) {
				return nil
			} else if err != nil {
				return err
			}
			fmt.Println("replica", result.Contributors[0], "sent", x)
		}
	}, rondo.WithReplicas(3))
	if err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// replica 1 sent [10]
	// replica 2 sent [20]
}

func ExampleStartRecvAny() {
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		got := []int{0}
		recv := rondo.StartRecvAny(ctx, g, got, 0)
		_, sendErr := rondo.Send(ctx, g, []int{10 + g.Rank()}, (g.Rank()+1)%g.Size(), 0)
		result, recvErr := recv.Wait()
		fmt.Println(g.Rank(), "got", got, "from", result.Contributors)
		return errors.Join(sendErr, recvErr)
	}, rondo.WithReplicas(3))
	if err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// 0 got [12] from [2]
	// 1 got [10] from [0]
	// 2 got [11] from [1]
}
