package topology

import (
	"cmp"
	"fmt"
)

// maxRanks bounds the memory of a schedule and keeps the cost model's
// arithmetic within 64 bits.
const maxRanks = 1 << 14

// Spec says which schedule is wanted. It is comparable, so it can key a cache.
// Fields that mean nothing to the collective are ignored.
type Spec struct {
	Collective Collective
	Algorithm  Algorithm
	// Ranks is the size of the group, from 1 to 16,384.
	Ranks int
	// Root is the root rank of a [Broadcast], [Reduce], [Gather] or [Scatter].
	Root int
	// Shards is the number of shards in a [ReduceShards], at least 1.
	Shards int
	// Ordered says that the op does not commute, so operands must be combined
	// in rank order, lower ranks on the left. Scans always are.
	Ordered bool

	owners *owners // It is nil unless [Spec.WithOwners] has set it.
}

// validate checks everything but the algorithm.
func (s Spec) validate(layout Layout) error {
	switch {
	case int(s.Collective) >= len(collectiveNames):
		return fmt.Errorf("topology: unknown %v: use one of this package's constants", s.Collective)
	case s.Ranks < 1 || s.Ranks > maxRanks:
		return fmt.Errorf("topology: %d ranks: use 1 to %d", s.Ranks, maxRanks)
	case s.Collective.rooted() && (s.Root < 0 || s.Root >= s.Ranks):
		return fmt.Errorf("topology: root %d is not in the group: use 0 to %d", s.Root, s.Ranks-1)
	case s.Collective == ReduceShards && s.Shards < 1:
		return fmt.Errorf("topology: %d shards: use at least 1", s.Shards)
	case s.Collective == ReduceShards && s.owners != nil:
		return cmp.Or(s.owners.validate(s), layout.validate(s.Ranks))
	}
	return layout.validate(s.Ranks)
}

func (c Collective) rooted() bool {
	return c == Broadcast || c == Reduce || c == Gather || c == Scatter
}
