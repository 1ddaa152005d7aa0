package shardtree

import (
	"cmp"
	"slices"
)

// A deal may have this many runs in all, or else this many for each member.
const runsInAll, runsEach = 256, 16

// A Deal says which member computes which shards. Every member works it out for itself from the same facts, so nothing
// here may depend on anything else. Nothing changes a deal once it is made.
type Deal struct {
	Shards int
	// Members are replicas' IDs, in rank order.
	Members []uint32
	// Shares has each member's shards. Every shard is in exactly one.
	Shares []Set
}

// Abilities has, by rank, the shards that each member is able to compute. Nil means that any can compute any.
type Abilities []Set

// within returns those of the shards that a member is able to compute.
func (a Abilities) within(s Set, rank int) Set {
	if a == nil {
		return s
	}
	return s.Intersect(a[rank])
}

// Even returns the deal that gives each member its run of the [Division].
func Even(shards int, members []uint32) *Deal {
	d := &Deal{Shards: shards, Members: members, Shares: make([]Set, len(members))}
	for rank := range members {
		d.Shares[rank] = Set{}.Extended(Division{shards, len(members)}.Run(rank))
	}
	return d
}

// IsEven reports whether a deal is the one that [Even] returns.
func (d *Deal) IsEven() bool {
	return slices.EqualFunc(d.Shares, Even(d.Shards, d.Members).Shares, slices.Equal)
}

// Scattered reports whether a deal has so many runs that it is better to start again from an even one. Every change of
// members cuts some runs, and a member needs buffers and messages for each that it has.
func (d *Deal) Scattered() bool {
	runs := 0
	for _, share := range d.Shares {
		runs += len(share)
	}
	return runs > max(runsInAll, runsEach*len(d.Members))
}

// Among returns the deal for other members. One that stays keeps all its shards that it is still able to compute, and
// the rest go to those who have fewest. If nobody is able to compute some shards, Among returns those and no deal.
func (d *Deal) Among(members []uint32, able Abilities) (next *Deal, stranded Set) {
	before := make(map[uint32]Set, len(d.Members))
	for rank, id := range d.Members {
		before[id] = d.Shares[rank]
	}
	next = &Deal{Shards: d.Shards, Members: members, Shares: make([]Set, len(members))}
	for rank, id := range members {
		next.Shares[rank] = able.within(before[id], rank)
	}
	orphans := Set{{0, d.Shards}}.Minus(SetOf(slices.Concat(next.Shares...)...))
	lots := lotsOf(orphans, len(members), able)
	if len(lots) > 0 && len(lots[0].ranks) == 0 {
		return nil, lots[0].shards
	}
	for _, l := range lots {
		l.dealOut(next.Shares)
	}
	return next, nil
}

// A lot is shards that the same members are able to compute.
type lot struct {
	shards Set
	ranks  []int
}

// lotsOf cuts shards into lots. Those with fewest members come first, since the others can make up for where they go.
func lotsOf(shards Set, ranks int, able Abilities) []lot {
	if len(shards) == 0 {
		return nil
	}
	lots := []lot{{shards: shards}}
	for rank := range ranks {
		for i := range len(lots) {
			inside := able.within(lots[i].shards, rank)
			switch {
			case len(inside) == 0:
			case able == nil || slices.Equal(inside, lots[i].shards):
				lots[i].ranks = append(lots[i].ranks, rank)
			default:
				lots[i].shards = lots[i].shards.Minus(inside)
				lots = append(lots, lot{inside, append(slices.Clone(lots[i].ranks), rank)})
			}
		}
	}
	slices.SortStableFunc(lots, func(a, b lot) int { return cmp.Compare(len(a.ranks), len(b.ranks)) })
	return lots
}

// dealOut adds a lot's shards to the smallest shares of its members.
func (l lot) dealOut(shares []Set) {
	loads := make([]Load, len(l.ranks))
	for i, rank := range l.ranks {
		loads[i] = Load{Busy: int64(shares[rank].Len()), Pace: 1}
	}
	q := Queue(slices.Clone(l.shards))
	for i, count := range spread(loads, l.shards.Len()) {
		if count > 0 {
			shares[l.ranks[i]] = shares[l.ranks[i]].Union(Set(q.Pop(count)))
		}
	}
}
