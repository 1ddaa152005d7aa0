// Kmeans finds clusters among made-up points. The centres come out bit for bit
// the same for any number of workers, and whoever dies:
//
//	go run ./cmd/rondo run -n 4 --kill 0@100ms ./examples/kmeans
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"

	"github.com/rondo-go/rondo"
)

const maxClusters, maxPoints = 1000, 1_000_000_000

func main() {
	log.SetFlags(0)
	var data dataset
	flag.IntVar(&data.clusters, "k", 5, "the number of clusters")
	flag.IntVar(&data.points, "points", 4_000_000, "the number of points")
	flag.Parse()
	if flag.NArg() > 0 || data.clusters < 1 || data.clusters > maxClusters || data.points < data.clusters || data.points > maxPoints {
		log.Fatalf("usage: kmeans [-k 1..%d] [-points k..%d]", maxClusters, maxPoints)
	}
	// On SIGTERM this worker leaves, and the others take over its shards.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	err := rondo.Run(ctx, func(ctx context.Context, g *rondo.Group) error {
		centres, rounds, err := cluster(ctx, g, data)
		if err == nil {
			fmt.Printf("%d rounds: %.4f\n", rounds, centres)
		}
		return err
	}, rondo.WithLeaveOnCancel())
	if err != nil {
		log.Fatal(err)
	}
}

// dataset is points in blobs around a circle. Any worker can make any shard of it.
type dataset struct{ clusters, points int }

// blob returns the middle of a blob. Neighbours are at least 8 apart.
func (d dataset) blob(i int) point {
	sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(d.clusters))
	return point{2 * float64(d.clusters) * cos, 2 * float64(d.clusters) * sin}
}

func (d dataset) each(shard int, visit func(point)) {
	blobs := make([]point, d.clusters)
	for i := range blobs {
		blobs[i] = d.blob(i)
	}
	r := rand.New(rand.NewPCG(1, uint64(shard)))
	for i := shard; i < d.points; i += shards {
		middle := blobs[i%d.clusters]
		visit(point{middle[0] + r.NormFloat64()/2, middle[1] + r.NormFloat64()/2})
	}
}
