package rondo

import "context"

// OwnShards returns, in ascending order, the shards that this member will compute in the group's next [ReduceShards] or
// [MergeShards] with as many shards and the same [Balanced] and [CanCompute] options. So a program can load only those.
// All members call it.
//
// A member keeps its shards from call to call. When one dies or leaves, only its shards move, and compute is then called
// with some that OwnShards did not list. A joiner takes only enough to even out the load. Under [Balanced] the list is where
// the next call starts from.
func OwnShards(ctx context.Context, g *Group, shards int, opts ...CallOption) ([]int, Result, error) {
	own, result, err := g.core().OwnShards(ctx, shards, applyOptions(opts))
	return own, g.result(result), publicError(err)
}

// Balanced lets the faster members of a shard call compute more of the shards. It changes no bit of the result. The
// members compare their progress as they go, and the next balanced call starts from the division that this one ends with.
// Comparing costs at least six small all-reduces, so it suits calls of several milliseconds or more. Other calls ignore it.
func Balanced() CallOption { return func(o *callOptions) { o.chosen.Balanced = true } }

// CanCompute has a shard call give this member only shards for which able returns true, such as those whose files are on
// its disk. Every member gives its own function, which is asked about each shard at the start of each call.
//
// If no member can compute some shard, the call fails on all: with [ErrResized] if members went during the call, and
// otherwise with [ErrInvalid]. Other calls ignore this option.
func CanCompute(able func(shard int) bool) CallOption {
	return func(o *callOptions) { o.chosen.CanCompute = &able }
}
