package topology

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
)

// Layout says where ranks run. Each slice is nil or has one label per rank.
// Labels are arbitrary: only which of them are equal matters.
type Layout struct {
	// Worker labels each rank's process; nil gives every rank its own. Ranks
	// on different hosts are in different workers, whatever their labels.
	Worker []int
	// Host labels each rank's machine; nil gives every worker its own.
	Host []int
	// Zone labels each rank's zone; nil puts all in one. Links between zones are
	// taken to be far slower than those within one. Ranks in different zones are on
	// different hosts, whatever their labels.
	Zone []int
	// Sockets says that the workers of a host do not share memory. It bears only
	// on [Choose].
	Sockets bool
	// Chunk is the size that messages aim for, as in [Schedule.Blocks]. It bears
	// only on [Choose].
	Chunk int
}

func (l Layout) validate(ranks int) error {
	for _, labels := range [][]int{l.Worker, l.Host, l.Zone} {
		if labels != nil && len(labels) != ranks {
			return fmt.Errorf("topology: the layout has %d labels for %d ranks: give one per rank, or nil", len(labels), ranks)
		}
	}
	return nil
}

// place names a rank's worker, host and zone by their leaders, which are their
// lowest ranks. A host's leader therefore also leads its own worker.
type place struct{ worker, host, zone int }

// places returns the place of each rank.
func (l Layout) places(ranks int) []place {
	places := make([]place, ranks)
	workers, hosts, zones := newGrouping(ranks), newGrouping(ranks), newGrouping(ranks)
	for r := range places {
		p := &places[r]
		worker := label(l.Worker, r, r)
		p.zone = zones.leader(r, label(l.Zone, r, 0), 0)
		p.host = hosts.leader(r, label(l.Host, r, worker), p.zone)
		p.worker = workers.leader(r, worker, p.host)
	}
	return places
}

func label(labels []int, rank, otherwise int) int {
	if labels == nil {
		return otherwise
	}
	return labels[rank]
}

// grouping finds the first rank that has a label within some larger group. Labels
// are mostly small and used in one such group, and those need no hashing.
type grouping struct {
	small []struct{ next, within int32 } // by label; next is the first rank plus 1
	rest  map[[2]int]int
}

func newGrouping(ranks int) grouping {
	return grouping{small: make([]struct{ next, within int32 }, ranks), rest: map[[2]int]int{}}
}

func (g grouping) leader(rank, label, within int) int {
	if label >= 0 && label < len(g.small) {
		seen := &g.small[label]
		if seen.next == 0 {
			seen.next = int32(rank + 1)
			seen.within = int32(within)
		}
		if int(seen.within) == within {
			return int(seen.next - 1)
		}
	}
	key := [2]int{label, within}
	if first, ok := g.rest[key]; ok {
		return first
	}
	g.rest[key] = rank
	return rank
}

// team is an ordered subset of the ranks, as one of its members sees it.
type team struct {
	members  []int // the rank at each position; nil if they are the same
	size, me int   // me is a position
}

func teamOf(members []int, rank int) team {
	return team{members: members, size: len(members), me: slices.Index(members, rank)}
}

// wrap brings any position into the range 0 to size-1.
func (t team) wrap(position int) int { return (position%t.size + t.size) % t.size }

// rank returns the rank at a position, which wraps around.
func (t team) rank(position int) int {
	position = t.wrap(position)
	return label(t.members, position, position)
}

// after yields the other positions, going round from the next one. Sending in
// this order and receiving in that of before makes no member everybody's first peer.
func (t team) after() iter.Seq[int] { return t.others(1) }

// before yields the other positions, going round backwards from the previous one.
func (t team) before() iter.Seq[int] { return t.others(-1) }

func (t team) others(direction int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for distance := 1; distance < t.size; distance++ {
			if !yield(t.wrap(t.me + direction*distance)) {
				return
			}
		}
	}
}

// nearestFirst returns all the ranks, from the given one on, ordered so that a lap
// around them enters each zone, each host and each worker once.
func nearestFirst(places []place, first int) []int {
	compare := func(a, b, preferred int) int {
		switch {
		case a == b:
			return 0
		case a == preferred:
			return -1
		case b == preferred:
			return 1
		}
		return a - b
	}
	order, start := allRanks(len(places)), places[first]
	slices.SortFunc(order, func(a, b int) int {
		p, q := &places[a], &places[b]
		return cmp.Or(compare(p.zone, q.zone, start.zone), compare(p.host, q.host, start.host),
			compare(p.worker, q.worker, start.worker), compare(a, b, first))
	})
	return order
}

func filter(ranks []int, keep func(rank int) bool) []int {
	var kept []int
	for _, r := range ranks {
		if keep(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

func allRanks(ranks int) []int {
	all := make([]int, ranks)
	for r := range all {
		all[r] = r
	}
	return all
}
