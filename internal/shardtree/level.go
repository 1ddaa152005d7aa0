package shardtree

import "slices"

// Level returns a deal whose shares differ by at most one shard, having moved as few as that takes. With abilities it
// comes as near to that as handing shards from one member to another can. Levelling the result moves nothing.
func (d *Deal) Level(able Abilities) *Deal {
	shares := slices.Clone(d.Shares)
	// With abilities one move can make another possible. Each narrows a gap, so they come to an end.
	for shift(shares, quotasOf(shares, d.Shards), able) || able != nil && narrowGaps(shares, able) {
	}
	return &Deal{Shards: d.Shards, Members: d.Members, Shares: shares}
}

// quotasOf returns the sizes of level shares. The shards that are left over stay with those who have most.
func quotasOf(shares []Set, shards int) []int {
	quotas := make([]int, len(shares))
	for place, rank := range largestFirst(shares) {
		quotas[rank] = Division{shards, len(shares)}.Run(place).Len()
	}
	return quotas
}

func lengths(shares []Set) []int {
	counts := make([]int, len(shares))
	for rank, share := range shares {
		counts[rank] = share.Len()
	}
	return counts
}

func largestFirst(shares []Set) []int {
	counts, ranks := lengths(shares), make([]int, len(shares))
	for rank := range ranks {
		ranks[rank] = rank
	}
	slices.SortStableFunc(ranks, func(a, b int) int { return counts[b] - counts[a] })
	return ranks
}

// shift moves shards from the shares that are over their quotas to those that are under, as far as abilities allow,
// and reports whether any moved.
func shift(shares []Set, quotas []int, able Abilities) (changed bool) {
	counts := lengths(shares)
	givers := largestFirst(shares)
	for taker := range shares {
		if counts[taker] >= quotas[taker] {
			continue
		}
		givers = slices.DeleteFunc(givers, func(rank int) bool { return counts[rank] <= quotas[rank] })
		var taken []Range
		for _, giver := range givers {
			if counts[taker] == quotas[taker] {
				break
			}
			moved := spare(able.within(shares[giver], taker), min(counts[giver]-quotas[giver], quotas[taker]-counts[taker]))
			shares[giver] = shares[giver].Minus(moved)
			taken = append(taken, moved...)
			counts[giver] -= moved.Len()
			counts[taker] += moved.Len()
		}
		shares[taker] = shares[taker].Union(taken)
		changed = changed || len(taken) > 0
	}
	return changed
}

// narrowGaps has each member split the difference with those that have over an eighth more, and reports whether any
// shard moved. Closing smaller gaps too would pass shards along whole chains of members, for little gain.
func narrowGaps(shares []Set, able Abilities) (changed bool) {
	counts := lengths(shares)
	for _, giver := range largestFirst(shares) {
		for taker := range shares {
			gap := counts[giver] - counts[taker]
			if gap <= max(1, counts[taker]/8) {
				continue
			}
			if moved := spare(able.within(shares[giver], taker), gap/2); len(moved) > 0 {
				shares[giver] = shares[giver].Minus(moved)
				shares[taker] = shares[taker].Union(moved)
				counts[giver] -= moved.Len()
				counts[taker] += moved.Len()
				changed = true
			}
		}
	}
	return changed
}
