package shardtree

import (
	"math"
	"slices"
)

// A Load is how soon a member would finish more shards. The times are whole numbers, so that every processor works out
// the same from them.
type Load struct {
	// Busy is the time until it can begin them.
	Busy int64
	// Pace is the time that it takes for each, at least 1.
	Pace int64
}

// never bounds all times, so that two of them can be added.
const never = math.MaxInt64 / 2

// finish returns when a member would be done with so many more shards.
func (l Load) finish(shards int) int64 {
	if shards > 0 && l.Pace > never/int64(shards) {
		return never
	}
	return min(min(l.Busy, never)+l.Pace*int64(shards), never)
}

// capacity returns how many shards a member would finish by a time, but no more than most.
func (l Load) capacity(by int64, most int) int {
	if by == never {
		return most
	}
	return int(min(max(by-l.Busy, 0)/l.Pace, int64(most)))
}

// spread returns how many of some shards each member should take for the last to be finished soonest.
func spread(loads []Load, shards int) []int {
	// The search keeps a time that is too early, and one that is late enough.
	early, late := int64(0), loads[0].finish(shards)
	for late-early > 1 {
		middle := early + (late-early)/2
		left := shards
		for _, l := range loads {
			left -= l.capacity(middle, left)
		}
		if left > 0 {
			early = middle
		} else {
			late = middle
		}
	}
	counts := make([]int, len(loads))
	for _, by := range [...]int64{early, late} {
		for i, l := range loads {
			more := l.capacity(by, counts[i]+shards) - counts[i]
			counts[i] += more
			shards -= more
		}
	}
	return counts
}

// Rebalance deals out again the shards that the members offer, which are some of those that they have yet to begin. It
// returns what each is to compute of them.
//
// Shards stay where they are unless a member would run out of work within two pauses, and moving them would gain more
// than half a pause. So nothing moves because of noise, or long before it has to.
func Rebalance(loads []Load, offers []Set, able Abilities, pause int64) []Set {
	counts := lengths(offers)
	total := 0
	soonest := int64(never)
	for rank, l := range loads {
		total += counts[rank]
		soonest = min(soonest, l.finish(counts[rank]))
	}
	if total == 0 || soonest/2 > pause {
		return offers
	}
	quotas := spread(loads, total)
	if lastFinish(loads, counts)-lastFinish(loads, quotas) <= pause/2 {
		return offers
	}
	dealt := slices.Clone(offers)
	shift(dealt, quotas, able)
	return dealt
}

// lastFinish returns when the last of the counted shards would be finished.
func lastFinish(loads []Load, counts []int) (last int64) {
	for rank, l := range loads {
		if counts[rank] > 0 {
			last = max(last, l.finish(counts[rank]))
		}
	}
	return last
}
