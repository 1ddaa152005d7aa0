package rondo

import (
	"context"
	"fmt"

	"github.com/rondo-go/rondo/topology"
)

// maxTag is the highest tag. Each tag in use costs both ends a little memory
// until the group is closed.
const maxTag = 1<<15 - 1

// A transfer is a broadcast in a group of two, which exists for one sender, one
// receiver and one tag.
var transferKind = newKind("Send/Recv", topology.Broadcast, false)

type pairKey struct {
	from, to ID
	tag      int
}

// Send sends src to the member with the given rank, whose [Recv] has the same
// tag, from 0 to 32,767, and a dst of the same length. Messages with one tag
// between two members arrive in order. It involves no other member, and never
// changes Rank or Size.
//
// It returns nil only once the peer's Recv has taken the message, so two members
// that send to each other should use [StartSend]. If the peer is gone it fails
// with [ErrResized], even if the peer got the message just before it died.
func Send[T Element](ctx context.Context, g *Group, src []T, to, tag int, opts ...CallOption) (Result, error) {
	return transfer(ctx, g, src, to, tag, true, opts).run()
}

// StartSend is [Send] in the background.
func StartSend[T Element](ctx context.Context, g *Group, src []T, to, tag int, opts ...CallOption) *Handle {
	return transfer(ctx, g, src, to, tag, true, opts).start()
}

// Recv fills dst from the matching [Send] of the member with the given rank.
// If that member is gone it fails with [ErrResized]; any error leaves dst as it was.
func Recv[T Element](ctx context.Context, g *Group, dst []T, from, tag int, opts ...CallOption) (Result, error) {
	return transfer(ctx, g, dst, from, tag, false, opts).run()
}

// StartRecv is [Recv] in the background.
func StartRecv[T Element](ctx context.Context, g *Group, dst []T, from, tag int, opts ...CallOption) *Handle {
	return transfer(ctx, g, dst, from, tag, false, opts).start()
}

func transfer[T Element](ctx context.Context, g *Group, buf []T, peer, tag int, sends bool, opts []CallOption) *call {
	pair, err := g.pair(peer, tag, sends)
	if err != nil {
		return &call{particulars: particulars{refusal: err}}
	}
	c := broadcast(ctx, pair, transferKind, buf, 0, opts)
	// The arguments mean both ends, even once the pair has lost one.
	c.seen = pair.first
	c.root, c.detail = c.seen.ids[0], fmt.Sprintf("to replica %d with tag %d", c.seen.ids[1], tag)
	return c
}

// pair returns the group in which this member sends to a peer, or receives from it.
func (g *Group) pair(peer, tag int, sends bool) (*Group, error) {
	v, err := g.usable()
	switch {
	case err != nil:
		return nil, err
	case peer < 0 || peer >= len(v.ids) || peer == v.Rank:
		return nil, fmt.Errorf("rondo: rank %d cannot exchange with rank %d: name another of the %d members", v.Rank, peer, len(v.ids))
	case tag < 0 || tag > maxTag:
		return nil, fmt.Errorf("rondo: the tag is %d: use one from 0 to %d", tag, maxTag)
	}
	key := pairKey{v.ids[peer], v.ids[v.Rank], tag}
	if sends {
		key.from, key.to = key.to, key.from
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return nil, fmt.Errorf("%w: this group was closed", ErrClosed)
	}
	if g.pairs[key] == nil {
		if g.pairs == nil {
			g.pairs = map[pairKey]*Group{}
		}
		id := childID(v.Group, transferKind.hash, uint64(key.from), uint64(key.to), uint64(tag))
		g.pairs[key] = g.derive(id, v.Group, 1, []uint32{uint32(key.from), uint32(key.to)})
	}
	return g.pairs[key], nil
}
