// Pagerank ranks the vertices of a graph, by default Go's own packages by their imports. Each worker has only some of the
// ranks, yet their hash is the same for any number of workers, whoever dies and whoever joins:
//
//	go run ./examples/pagerank
//	go run ./cmd/rondo run -n 4 --kill 0@1s --restart 1 ./examples/pagerank
//	go run ./examples/pagerank -pace 0 edges.txt
//
// A file has an edge on each line, as two names. Every worker reads it.
package main

import (
	"cmp"
	"context"
	"encoding/binary"
	"flag"
	"fmt"
	"hash/fnv"
	"log"
	"os"
	"slices"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/parts"
)

var (
	tolerance = flag.Float64("tolerance", 1e-12, "stop once a step moves the ranks by less than this in all")
	steps     = flag.Int("steps", 1000, "stop after so many steps")
	top       = flag.Int("top", 10, "how many vertices to print")
	commit    = flag.Int("commit", 5, "the steps between commits")
	copies    = flag.Int("copies", 2, "how many workers keep each block of vertices")
	file      = flag.String("file", "", "save commits to this file, and resume from it")
	pace      = flag.Duration("pace", 100*time.Millisecond, "the pause between steps, which leaves time to kill a worker")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if flag.NArg() > 1 || *top < 0 || min(*steps, *commit, *copies) < 1 {
		log.Fatal("pagerank takes flags and then at most one file: -steps, -commit and -copies run from 1, and -top from 0")
	}
	web, err := load(flag.Arg(0))
	if err == nil {
		r := ranking{graph: web, tolerance: *tolerance, steps: *steps}
		err = rondo.Run(context.Background(), r.run)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func load(path string) (graph, error) {
	if path == "" {
		tree, err := goSource()
		if err != nil {
			return graph{}, err
		}
		return readImports(tree)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return graph{}, err
	}
	web, err := readEdges(string(text))
	if err != nil {
		return graph{}, fmt.Errorf("%s: %w", path, err)
	}
	return web, nil
}

func (r ranking) run(ctx context.Context, g *rondo.Group) error {
	p := r.program()
	p.CommitEvery = *commit
	p.Copies = *copies
	p.File = *file

	done := p.Done
	p.Done = func(step int, total sums) bool {
		if g.Rank() == 0 && step%*commit == 0 {
			fmt.Printf("step %d on %d workers: change %.3g\n", step, g.Size(), total.Change)
		}
		time.Sleep(*pace)
		return done(step, total)
	}

	var ranks []float64
	p.Visit = func(_ int, state []float64) error {
		ranks = append(ranks, state...)
		return nil
	}

	result, err := parts.Run(ctx, g, p)
	if err != nil || g.Rank() != 0 {
		return err
	}
	fmt.Printf("%d vertices, %d steps\n", len(ranks), result.Steps)
	return r.report(ranks)
}

func (r ranking) report(ranks []float64) error {
	best := make([]int, len(ranks))
	for vertex := range best {
		best[vertex] = vertex
	}
	slices.SortStableFunc(best, func(a, b int) int { return cmp.Compare(ranks[b], ranks[a]) })
	for _, vertex := range best[:min(*top, len(best))] {
		fmt.Printf("%.6f %s\n", ranks[vertex], r.names[vertex])
	}
	hash := fnv.New64a()
	if err := binary.Write(hash, binary.LittleEndian, ranks); err != nil {
		return err
	}
	fmt.Printf("hash %016x\n", hash.Sum64())
	return nil
}
