// Jacobi finds the steady temperature of a square plate. Each worker has only some strips of the grid, yet the hash is the
// same for any number of workers, whoever dies and whoever joins:
//
//	go run ./examples/jacobi
//	go run ./cmd/rondo run -n 4 --kill 0@1s --restart 1 ./examples/jacobi
package main

import (
	"context"
	"encoding/binary"
	"flag"
	"fmt"
	"hash/fnv"
	"log"
	"math"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/parts"
)

const maxSize = 1 << 16

var (
	size      = flag.Int("size", 1024, "the number of cells along each edge")
	steps     = flag.Int("steps", 1000, "stop after so many steps")
	tolerance = flag.Float64("tolerance", 0, "stop once the norm of a step's change is below this")
	commit    = flag.Int("commit", 100, "the steps between commits")
	copies    = flag.Int("copies", 2, "how many workers keep each strip")
	file      = flag.String("file", "", "save commits to this file, and resume from it")
	pace      = flag.Duration("pace", 4*time.Millisecond, "the pause between steps, which leaves time to kill a worker")
	progress  = flag.Int("progress", 100, "the steps between lines of progress")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if flag.NArg() > 0 || *size < 1 || *size > maxSize || min(*steps, *commit, *copies, *progress) < 1 {
		log.Fatalf("jacobi takes only flags: -size runs from 1 to %d, and -steps, -commit, -copies and -progress from 1", maxSize)
	}
	if err := rondo.Run(context.Background(), solve); err != nil {
		log.Fatal(err)
	}
}

func solve(ctx context.Context, g *rondo.Group) error {
	p := plate{size: *size, steps: *steps, tolerance: *tolerance}.program()
	p.CommitEvery = *commit
	p.Copies = *copies
	p.File = *file

	began := time.Now()
	done := p.Done
	p.Done = func(step int, change float64) bool {
		if g.Rank() == 0 && step%*progress == 0 {
			fmt.Printf("step %d on %d workers at %.4fs: change %.6g\n", step, g.Size(), time.Since(began).Seconds(), math.Sqrt(change))
		}
		time.Sleep(*pace)
		return done(step, change)
	}

	var took time.Duration
	hash := fnv.New64a()
	p.Visit = func(index int, cells []float64) error {
		if index == 0 {
			took = time.Since(began)
		}
		return binary.Write(hash, binary.LittleEndian, cells)
	}

	result, err := parts.Run(ctx, g, p)
	if err == nil && g.Rank() == 0 {
		fmt.Printf("%d steps in %.4fs\nhash %016x\n", result.Steps, took.Seconds(), hash.Sum64())
	}
	return err
}
