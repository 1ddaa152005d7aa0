package rondo

import "context"

// Evict puts members of the group out of the whole job, and returns once they are out.
// One member asks, from any goroutine. The evicted need not make any call, so this removes
// a member that hangs in its own code. Its calls fail with [ErrEvicted] and its context
// ends. The others see a loss, and redo their open calls without it.
//
// An ID that has gone already is passed over. If members evict each other at once, the one
// with the lower ID stays. A frozen worker is out only after the failure timeout. If ctx
// ends while Evict waits, the eviction may still happen.
func (g *Group) Evict(ctx context.Context, ids ...ID) error {
	numbers := make([]int, len(ids))
	for i, id := range ids {
		numbers[i] = int(id)
	}
	return g.core().Evict(ctx, numbers)
}
