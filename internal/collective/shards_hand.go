package collective

import (
	"maps"
	"slices"

	"github.com/rondo-go/rondo/internal/shardtree"
	"github.com/rondo-go/rondo/topology"
)

// A hand is a deal with what one member works out from it, so that a loop of calls does that once. It never changes.
type hand struct {
	*shardtree.Deal
	own   shardtree.Set
	nodes []shardtree.Range // The largest within own.
	// spec lacks only the algorithm. It is not Ordered, since the tree over the shards is in order already.
	spec topology.Spec
	// hash goes in the signature, so that members whose calls raced get a mismatch and never a wrong result.
	hash      uint64
	someIdle  bool
	scattered bool
}

func newHand(deal *shardtree.Deal, rank int) *hand {
	h := &hand{Deal: deal, own: deal.Shares[rank], spec: topology.Spec{Collective: topology.ReduceShards, Shards: deal.Shards}}
	h.nodes = h.own.Nodes(deal.Shards)
	h.someIdle = slices.ContainsFunc(deal.Shares, func(share shardtree.Set) bool { return len(share) == 0 })
	h.scattered = deal.Scattered()
	if deal.IsEven() {
		return h
	}
	ends, ranks := ownersOf(deal)
	h.spec = h.spec.WithOwners(ends, ranks)
	for i, end := range ends {
		h.hash = mix(mix(h.hash, uint64(end)), uint64(ranks[i]))
	}
	return h
}

// ownersOf lists where each run of a deal ends, in order, and whose it is.
func ownersOf(deal *shardtree.Deal) (ends, ranks []int) {
	owners := map[int]int{}
	for rank, share := range deal.Shares {
		for _, run := range share {
			owners[run.Hi] = rank
		}
	}
	ends = slices.Sorted(maps.Keys(owners))
	for _, end := range ends {
		ranks = append(ranks, owners[end])
	}
	return ends, ranks
}

// with returns the hand for a deal, which is h itself if nothing has changed. h may be nil.
func (h *hand) with(deal *shardtree.Deal, rank int) *hand {
	if h != nil && slices.Equal(h.Members, deal.Members) && slices.EqualFunc(h.Shares, deal.Shares, slices.Equal) {
		return h
	}
	return newHand(deal, rank)
}
