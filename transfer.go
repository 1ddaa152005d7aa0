package rondo

import (
	"context"

	"github.com/rondo-go/rondo/internal/collective"
)

// Send sends src to the member with the given rank, whose [Recv] has the same
// tag, from 0 to 32,767, and a dst of the same length. Messages with one tag
// between two members arrive in order. It involves no other member, and never
// changes Rank or Size.
//
// It returns nil only once the peer's Recv has taken the message, so two members
// that send to each other should use [StartSend]. If the peer is gone it fails
// with [ErrResized], even if the peer got the message just before it died.
func Send[T Element](ctx context.Context, g *Group, src []T, to, tag int, opts ...CallOption) (Result, error) {
	req := transferRequest(collective.Send, src, to, tag)
	return g.run(ctx, &req, opts)
}

// StartSend is [Send] in the background.
func StartSend[T Element](ctx context.Context, g *Group, src []T, to, tag int, opts ...CallOption) *Handle {
	req := transferRequest(collective.Send, src, to, tag)
	return g.start(ctx, &req, opts)
}

// Recv fills dst from the matching [Send] of the member with the given rank.
// If that member is gone it fails with [ErrResized]; any error leaves dst as it was.
func Recv[T Element](ctx context.Context, g *Group, dst []T, from, tag int, opts ...CallOption) (Result, error) {
	req := transferRequest(collective.Recv, dst, from, tag)
	return g.run(ctx, &req, opts)
}

// StartRecv is [Recv] in the background.
func StartRecv[T Element](ctx context.Context, g *Group, dst []T, from, tag int, opts ...CallOption) *Handle {
	req := transferRequest(collective.Recv, dst, from, tag)
	return g.start(ctx, &req, opts)
}

// RecvAny is [Recv] from whichever member sends with the tag. The sender is the one entry of the result's Contributors.
// The messages of one sender keep their order, but there is none between senders.
//
// It passes over a sender that dies, and over a Send that fails because its context ends or an argument is bad. It may then
// get a later message than a receive that was begun after it. It fails with [ErrResized] only when no other member is left.
// Until it has found a sender, nobody else knows of it, so a bad argument or an ended context fails it alone.
func RecvAny[T Element](ctx context.Context, g *Group, dst []T, tag int, opts ...CallOption) (Result, error) {
	req := transferRequest(collective.RecvAny, dst, 0, tag)
	return g.run(ctx, &req, opts)
}

// StartRecvAny is [RecvAny] in the background.
func StartRecvAny[T Element](ctx context.Context, g *Group, dst []T, tag int, opts ...CallOption) *Handle {
	req := transferRequest(collective.RecvAny, dst, 0, tag)
	return g.start(ctx, &req, opts)
}

func transferRequest[T Element](kind collective.Kind, buf []T, peer, tag int) collective.Request {
	var req collective.Request
	fill(&req, kind, buf, nil, Op{}, peer)
	req.Tag = tag
	return req
}
