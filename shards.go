package rondo

import (
	"context"

	"github.com/rondo-go/rondo/internal/collective"
	"github.com/rondo-go/rondo/internal/kernel"
)

// ReduceShards has the members compute shards 0 to shards-1 between them, and
// gives all of them the combination in dst. Each shard counts exactly once and
// in one fixed order, so the result has the same bits for any number of members
// and whoever dies. There may be up to 2^24 shards, and [Mean] divides by their number.
//
// compute fills out, which comes zeroed and as long as dst, with the value of
// one shard. It runs on the caller's goroutine. It must give the same value on
// any member, since the survivors compute the shards of one that dies. Its error
// or panic fails the call on every member, and any error leaves dst as it was.
//
// Members keep their shards from call to call: see [OwnShards], [CanCompute] and [Balanced].
func ReduceShards[T Element](ctx context.Context, g *Group, dst []T, shards int, op Op,
	compute func(ctx context.Context, shard int, out []T) error, opts ...CallOption,
) (Result, error) {
	var computeBytes func(int, []byte) error
	if compute != nil {
		computeBytes = func(shard int, out []byte) error { return compute(ctx, shard, kernel.Slice[T](out)) }
	}
	var req collective.Request
	fill(&req, 0, dst, nil, op, 0)
	req.Options = applyOptions(opts)
	result, err := g.core().ReduceShards(ctx, &req, shards, computeBytes)
	return g.result(result), publicError(err)
}

// MergeShards is [ReduceShards] for values of any type, such as maps, structs
// and protobuf messages. It returns the same value on every member, for any
// number of members and whoever dies.
//
// merge is given lower shards as a and higher ones as b. It may change and
// return either, and must be deterministic. Protobuf messages travel as such,
// and other values by [encoding/gob]. A type with a field that gob would drop,
// such as an unexported one or a pointer to a number, is refused. Neither
// function may tell a nil slice from an empty one, or -0 from 0, since gob does not.
//
// Both encodings copy a value in one go, during which the process can stand
// still. For gigabytes of numbers use [ReduceShards].
func MergeShards[V any](ctx context.Context, g *Group, shards int,
	compute func(ctx context.Context, shard int) (V, error), merge func(a, b V) V, opts ...CallOption,
) (V, Result, error) {
	value, result, err := collective.MergeShards(ctx, g.core(), shards, compute, merge, applyOptions(opts))
	return value, g.result(result), publicError(err)
}
