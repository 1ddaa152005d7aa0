// Elastic estimates π on a job whose workers come and go. A worker that starts
// late, or replaces a dead one, gets the count so far from Sync:
//
//	go run ./cmd/rondo run -n 3 --restart 1 --kill 0@1s ./examples/elastic
//	go run ./cmd/rondo run -n 3 --term 0@1s --add 2@2s ./examples/elastic
//
// The estimate is the same whoever dies and whoever joins.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/rondo-go/rondo"
)

const shards, dartsPerShard = 16, 5_000

var (
	rounds  = flag.Uint64("rounds", 200, "how many rounds of darts to throw")
	pace    = flag.Duration("pace", 20*time.Millisecond, "the pause between rounds")
	minimum = flag.Int("min", 1, "with fewer workers than this, wait for more")
	// A supervisor may take 0 to mean that the work is done, and start no replacement.
	termStatus = flag.Uint("term-status", 0, "the exit status of a worker that has left on a signal")
)

// progress is all that a newcomer needs to know.
type progress struct{ Round, Hits uint64 }

func (p *progress) MarshalBinary() ([]byte, error)    { return json.Marshal(p) }
func (p *progress) UnmarshalBinary(data []byte) error { return json.Unmarshal(data, p) }

func main() {
	log.SetFlags(0)
	flag.Parse()
	switch {
	case *rounds == 0:
		log.Fatal("--rounds must be at least 1")
	case *termStatus > 255:
		log.Fatal("--term-status must be from 0 to 255")
	}
	// On SIGTERM this worker leaves, and the others take over its shards.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	if err := rondo.Run(ctx, estimate, rondo.WithMinReplicas(*minimum), rondo.WithLeaveOnCancel()); err != nil {
		log.Fatal(err)
	}
	if ctx.Err() != nil {
		os.Exit(int(*termStatus))
	}
}

func estimate(ctx context.Context, g *rondo.Group) error {
	var p progress
	for p.Round < *rounds {
		// A newcomer enters here, and comes out with p filled in.
		res, err := rondo.Sync(ctx, g, &p)
		if err != nil {
			return err
		}
		p.report(g, res)
		if err := p.throw(ctx, g); err != nil {
			return err
		}
		time.Sleep(*pace)
	}
	if g.Rank() == 0 {
		darts := p.Round * shards * dartsPerShard
		fmt.Printf("%d of %d darts hit: π is about %.5f\n", p.Hits, darts, 4*float64(p.Hits)/float64(darts))
	}
	return nil
}

// throw plays one round, unless too few workers are left for it.
func (p *progress) throw(ctx context.Context, g *rondo.Group) error {
	hits := []uint64{0}
	res, err := rondo.ReduceShards(ctx, g, hits, shards, rondo.Sum, func(_ context.Context, shard int, out []uint64) error {
		rng := rand.New(rand.NewPCG(p.Round, uint64(shard)))
		for range dartsPerShard {
			if x, y := rng.Float64(), rng.Float64(); x*x+y*y < 1 {
				out[0]++
			}
		}
		return nil
	})
	p.report(g, res)
	switch {
	case errors.Is(err, rondo.ErrResized):
		return nil // The next Sync waits for more.
	case err == nil:
		p.Round, p.Hits = p.Round+1, p.Hits+hits[0]
	}
	return err
}

func (p *progress) report(g *rondo.Group, res rondo.Result) {
	if g.Rank() != 0 {
		return
	}
	for _, id := range res.Lost {
		fmt.Printf("round %d: lost worker %d\n", p.Round, id)
	}
	for _, id := range res.Joined {
		fmt.Printf("round %d: worker %d joined, which makes %d\n", p.Round, id, g.Size())
	}
}
