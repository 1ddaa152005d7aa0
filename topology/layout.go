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
	// Sockets says that the workers of a host do not share memory. It bears only
	// on [Choose].
	Sockets bool
}

func (l Layout) validate(ranks int) error {
	for _, labels := range [][]int{l.Worker, l.Host} {
		if labels != nil && len(labels) != ranks {
			return fmt.Errorf("topology: the layout has %d labels for %d ranks: give one per rank, or nil", len(labels), ranks)
		}
	}
	return nil
}

// place names a rank's worker and host by their leaders, which are their
// lowest ranks. A host's leader therefore also leads its own worker.
type place struct{ worker, host int }

// places returns the place of each rank.
func (l Layout) places(ranks int) []place {
	places := make([]place, ranks)
	if l.Worker == nil && l.Host == nil {
		for r := range places {
			places[r] = place{r, r}
		}
		return places
	}
	workers, hosts := map[place]int{}, map[int]int{}
	for r := range places {
		worker := label(l.Worker, r, r)
		host := label(l.Host, r, worker)
		places[r] = place{firstWith(workers, place{worker, host}, r), firstWith(hosts, host, r)}
	}
	return places
}

func label(labels []int, rank, otherwise int) int {
	if labels == nil {
		return otherwise
	}
	return labels[rank]
}

// firstWith returns the first rank that was offered with key.
func firstWith[K comparable](seen map[K]int, key K, rank int) int {
	if first, ok := seen[key]; ok {
		return first
	}
	seen[key] = rank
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

// neighbours returns all the ranks, ordered so that a lap around them enters
// each host and each worker once.
func (l Layout) neighbours(ranks, rank int) team {
	if l.Worker == nil && l.Host == nil {
		return team{size: ranks, me: rank}
	}
	places := l.places(ranks)
	order := allRanks(ranks)
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(places[a].host-places[b].host, places[a].worker-places[b].worker, a-b)
	})
	return teamOf(order, rank)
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
