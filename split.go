package rondo

import (
	"context"
)

// Split divides a group: the members that give the same colour form a new one,
// ranked by key and then by their present rank. Every member of g calls it. One
// that gives a negative colour gets a nil group.
//
// The new group makes its calls independently of g and of its other children.
// It lasts until it is closed, or the replica leaves the job.
func Split(ctx context.Context, g *Group, colour, key int, opts ...CallOption) (*Group, Result, error) {
	child, result, err := g.core().Split(ctx, colour, key, applyOptions(opts))
	return wrap(child), g.result(result), publicError(err)
}

// Subgroup makes a group of the members of g with the given ranks, in that
// order, less any that are gone. Every member of g calls it with the same list,
// and those not on it get a nil group. Otherwise it is like [Split].
func Subgroup(ctx context.Context, g *Group, ranks []int, opts ...CallOption) (*Group, Result, error) {
	child, result, err := g.core().Subgroup(ctx, ranks, applyOptions(opts))
	return wrap(child), g.result(result), publicError(err)
}

// NewGroup makes a group that only its members call for, so the rest of the job need not take part. g is any group of
// the caller's. All give the same name and the same list of IDs, which has their own and sets their ranks. Members that
// have gone are left out. Using a name and a list again makes another group.
//
// It returns once all that remain have called it. Members that give different names or lists wait for each other until
// their contexts end. A member that comes after another has given up fails at once, and must call again. Otherwise it is
// like [Split].
func NewGroup(ctx context.Context, g *Group, name string, members []ID, opts ...CallOption) (*Group, error) {
	ids := make([]int, len(members))
	for i, id := range members {
		ids[i] = int(id)
	}
	child, err := g.core().NewGroup(ctx, name, ids, applyOptions(opts))
	return wrap(child), publicError(err)
}
