package main

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/rondo-go/rondo/parts"
)

const (
	maxBlocks = 64
	damping   = 0.85
)

// A share is the rank that flows along one edge.
type share struct {
	To   int64
	Rank float64
}

// sums is what a step adds up over all vertices.
type sums struct {
	Change   float64 // How far the ranks have moved.
	Dangling float64 // The rank of vertices with no edges out, which flows to all.
}

// A block is a run of vertices. Its state is their ranks.
type (
	block   = parts.Part[float64, share, sums]
	program = parts.Program[float64, share, sums]
)

// ranking is the PageRank of a graph.
type ranking struct {
	graph
	tolerance float64
	steps     int
}

// width is the number of vertices in each block but the last.
func (r ranking) width() int { return (len(r.names) + maxBlocks - 1) / maxBlocks }

func (r ranking) program() program {
	n := len(r.names)
	width := r.width()
	return program{
		Name:  fmt.Sprintf("pagerank of graph %016x", r.fingerprint()),
		Parts: (n + width - 1) / width,
		Init: func(_ context.Context, b *block) (sums, error) {
			b.State = slices.Repeat([]float64{1 / float64(n)}, min(width, n-b.Index*width))
			return sums{Dangling: r.spread(b)}, nil
		},
		Step: func(_ context.Context, b *block) (sums, error) {
			change := r.collect(b)
			return sums{Change: change, Dangling: r.spread(b)}, nil
		},
		Combine: func(a, b sums) sums { return sums{Change: a.Change + b.Change, Dangling: a.Dangling + b.Dangling} },
		Done:    func(step int, total sums) bool { return total.Change < r.tolerance || step >= r.steps },
	}
}

// spread sends each vertex's rank along its edges, and returns the rank of those that have none.
func (r ranking) spread(b *block) (dangling float64) {
	width := r.width()
	for i, rank := range b.State {
		targets := r.edges[b.Index*width+i]
		if len(targets) == 0 {
			dangling += rank
		}
		for _, to := range targets {
			b.Send(to/width, share{To: int64(to), Rank: rank / float64(len(targets))})
		}
	}
	return dangling
}

// collect gives each vertex the rank that has flowed to it, and returns how far that moves them.
func (r ranking) collect(b *block) (change float64) {
	first := int64(b.Index * r.width())
	n := float64(len(r.names))
	inflow := slices.Repeat([]float64{b.Total.Dangling / n}, len(b.State))
	for _, shares := range b.Inbox() {
		for _, s := range shares {
			inflow[s.To-first] += s.Rank
		}
	}
	for i, old := range b.State {
		// The conversion keeps Go from fusing two operations on some processors, which would change the bits.
		b.State[i] = (1-damping)/n + float64(damping*inflow[i])
		change += math.Abs(b.State[i] - old)
	}
	return change
}
