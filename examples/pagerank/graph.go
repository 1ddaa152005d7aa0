package main

import (
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
)

// graph is a directed graph whose vertices are numbered in the order of their names.
type graph struct {
	names []string
	edges [][]int // The targets of each vertex, in order and with no repeats.
}

// links maps each name to those that it has an edge to.
type links map[string][]string

func (l links) add(from, to string) {
	l[from] = append(l[from], to)
	if _, known := l[to]; !known {
		l[to] = nil
	}
}

// graph gives the same result whatever order the edges came in, and however often.
func (l links) graph() graph {
	g := graph{names: slices.Sorted(maps.Keys(l))}
	for _, name := range g.names {
		var targets []int
		for _, target := range l[name] {
			vertex, _ := slices.BinarySearch(g.names, target)
			targets = append(targets, vertex)
		}
		slices.Sort(targets)
		g.edges = append(g.edges, slices.Compact(targets))
	}
	return g
}

// fingerprint lets workers notice that they have read different graphs.
func (g graph) fingerprint() uint64 {
	hash := fnv.New64a()
	for vertex, name := range g.names {
		fmt.Fprintf(hash, "%q %v\n", name, g.edges[vertex])
	}
	return hash.Sum64()
}
