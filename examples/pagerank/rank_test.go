package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/graph/network"
	"gonum.org/v1/gonum/graph/simple"

	"github.com/rondo-go/rondo/examples/internal/storm"
)

// randomGraph has hubs, and vertices with no edges out.
func randomGraph(vertices int) graph {
	rng := rand.New(rand.NewPCG(1, 2))
	all := links{}
	for range 3 * vertices {
		from := rng.IntN(vertices)
		if to := rng.IntN(1 + rng.IntN(vertices)); to != from {
			all.add(fmt.Sprint(from), fmt.Sprint(to))
		}
	}
	return all.graph()
}

func checkAgainstGonum(t *testing.T, web graph) {
	t.Helper()
	directed := simple.NewDirectedGraph()
	for from, targets := range web.edges {
		for _, to := range targets {
			directed.SetEdge(simple.Edge{F: simple.Node(from), T: simple.Node(to)})
		}
	}
	want := network.PageRankSparse(directed, damping, 1e-13)
	got := storm.Calm(t, 3, ranking{graph: web, tolerance: 1e-13, steps: 1000}.program)
	if len(got.State) != len(want) {
		t.Fatalf("got %d ranks, want %d", len(got.State), len(want))
	}
	for vertex, rank := range got.State {
		if math.Abs(rank-want[int64(vertex)]) > 1e-9 {
			t.Fatalf("%s has the rank %v, want %v", web.names[vertex], rank, want[int64(vertex)])
		}
	}
}

func TestRanksAreGonums(t *testing.T) {
	for _, vertices := range []int{4, 65, 1000} {
		checkAgainstGonum(t, randomGraph(vertices))
	}
}

func TestRanksOfGosPackagesAreGonums(t *testing.T) {
	web, err := load("")
	if err != nil {
		t.Fatal(err)
	}
	// A generator in a package's directory may import that package, and gonum takes no such edge.
	for from := range web.edges {
		web.edges[from] = slices.DeleteFunc(web.edges[from], func(to int) bool { return to == from })
	}
	if !slices.Contains(web.edges[slices.Index(web.names, "net/http")], slices.Index(web.names, "net/url")) {
		t.Error("net/http does not import net/url")
	}
	checkAgainstGonum(t, web)
}

func TestRandomFaultsChangeNoBit(t *testing.T) {
	storm.Run(t, ranking{graph: randomGraph(200), steps: 60}.program)
}
