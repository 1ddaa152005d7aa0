package rondo_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/rondo-go/rondo"
)

func ExampleOwnShards() {
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		own, _, err := rondo.OwnShards(ctx, g, 5)
		if err != nil {
			return err
		}
		fmt.Println("replica", g.ID(), "loads", own)
		return nil
	}, rondo.WithReplicas(2))
	if err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// replica 0 loads [0 1 2]
	// replica 1 loads [3 4]
}

func ExampleCanCompute() {
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		// One replica has the files of the even shards, and the other those of the odd ones.
		onDisk := rondo.CanCompute(func(shard int) bool { return shard%2 == int(g.ID()) })
		who, _, err := rondo.MergeShards(ctx, g, 6, func(context.Context, int) ([]rondo.ID, error) {
			return []rondo.ID{g.ID()}, nil
		}, func(a, b []rondo.ID) []rondo.ID { return append(a, b...) }, onDisk)
		if err == nil && g.Rank() == 0 {
			fmt.Println(who)
		}
		return err
	}, rondo.WithReplicas(2))
	if err != nil {
		log.Fatal(err)
	}
	// Output: [0 1 0 1 0 1]
}

func ExampleBalanced() {
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		sum := []int{0}
		_, err := rondo.ReduceShards(ctx, g, sum, 20, rondo.Sum, func(_ context.Context, shard int, out []int) error {
			time.Sleep(time.Duration(g.ID()) * 10 * time.Millisecond) // Replica 1 is slow, so replica 0 takes most of its shards.
			out[0] = shard
			return nil
		}, rondo.Balanced())
		if err == nil && g.Rank() == 0 {
			fmt.Println(sum[0])
		}
		return err
	}, rondo.WithReplicas(2))
	if err != nil {
		log.Fatal(err)
	}
	// Output: 190
}
