package collective

import (
	"context"
	"fmt"
)

// Evict puts replicas out of the job, and returns once they are out. Each must be, or have been, a member of the group.
func (g *Group) Evict(ctx context.Context, ids []int) error {
	seen, err := g.usable()
	switch {
	case err != nil:
		return err
	case ctx == nil:
		return invalidf("rondo: Evict: the context is nil: use context.Background")
	case ctx.Err() != nil:
		return fmt.Errorf("rondo: Evict: %w", ctx.Err())
	}
	replicas := make([]uint32, len(ids))
	for i, id := range ids {
		if replicas[i], err = g.identify(seen, id, true); err != nil {
			return invalidf("rondo: Evict was given %w", err)
		}
	}
	return g.replica.Evict(ctx, replicas, fmt.Sprintf("replica %d called Evict", self(seen)))
}
