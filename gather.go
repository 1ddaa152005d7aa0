package rondo

import (
	"context"

	"github.com/rondo-go/rondo/internal/collective"
)

// AllGather sets dst[r], on every member, to the src of rank r. Lengths may
// differ by rank, and nobody need know them.
//
// dst has Size entries. Each is refilled as append(dst[r][:0], ...) would, so it
// may be nil, and its memory is used if it is large enough; src may be the
// member's own entry. The entry of a member that is gone becomes empty.
func AllGather[T Element](ctx context.Context, g *Group, dst [][]T, src []T, opts ...CallOption) (Result, error) {
	req := gatherRequest(collective.AllGather, dst, src, 0)
	return g.run(ctx, &req, opts)
}

// StartAllGather is [AllGather] in the background.
func StartAllGather[T Element](ctx context.Context, g *Group, dst [][]T, src []T, opts ...CallOption) *Handle {
	req := gatherRequest(collective.AllGather, dst, src, 0)
	return g.start(ctx, &req, opts)
}

// Gather is [AllGather] with a result for the root only. Other members' dst is
// ignored, and may be nil. If the root is lost it fails with [ErrRootLost].
func Gather[T Element](ctx context.Context, g *Group, dst [][]T, src []T, root int, opts ...CallOption) (Result, error) {
	req := gatherRequest(collective.Gather, dst, src, root)
	return g.run(ctx, &req, opts)
}

// StartGather is [Gather] in the background.
func StartGather[T Element](ctx context.Context, g *Group, dst [][]T, src []T, root int, opts ...CallOption) *Handle {
	req := gatherRequest(collective.Gather, dst, src, root)
	return g.start(ctx, &req, opts)
}

// AllToAll sends src[r] to rank r, and sets dst[r] to what rank r sent. Both
// have Size entries, whose lengths may all differ. dst is refilled as in
// [AllGather], and may be src.
//
// The entries belong to ranks, so if any member is gone it fails with [ErrResized].
func AllToAll[T Element](ctx context.Context, g *Group, dst, src [][]T, opts ...CallOption) (Result, error) {
	req := allToAllRequest(dst, src)
	return g.run(ctx, &req, opts)
}

// StartAllToAll is [AllToAll] in the background.
func StartAllToAll[T Element](ctx context.Context, g *Group, dst, src [][]T, opts ...CallOption) *Handle {
	req := allToAllRequest(dst, src)
	return g.start(ctx, &req, opts)
}

func gatherRequest[T Element](kind collective.Kind, dst [][]T, src []T, root int) collective.Request {
	var req collective.Request
	fill(&req, kind, nil, src, Op{}, root)
	req.Entries = collective.EntriesOf(dst)
	return req
}

func allToAllRequest[T Element](dst, src [][]T) collective.Request {
	req := gatherRequest(collective.AllToAll, dst, nil, 0)
	req.Parts = bytesOfEach(src)
	return req
}
