package collective

import (
	"fmt"

	"github.com/rondo-go/rondo/internal/agree"
)

// A transfer is a broadcast in a group of two, which exists for one sender, one receiver and one tag.

// maxTag is the highest tag. Each tag in use costs both ends a little memory until the group is closed.
const maxTag = 1<<15 - 1

func (c *Call) transfer(req *Request) {
	if c.seen == nil {
		return
	}
	peer, err := c.peer(req)
	if err != nil {
		c.refuseLocally(err)
		return
	}
	from, to := peer, self(c.seen)
	if c.isRoot = c.kind.sends(); c.isRoot {
		from, to = to, from
	}
	c.to = to
	c.tag = req.Tag
	c.task.Parent = c.seen.Group
	if !c.isRoot {
		c.task.Channel = c.channel()
	}
	if c.task.AnySender = c.kind == RecvAny; !c.task.AnySender {
		c.root = int64(from)
		c.ReceiveFrom(from)
	}
	c.broadcast(req.Type, req.Dst)
}

// peer checks a transfer's tag, and returns the ID of its other end if it names one.
func (c *Call) peer(req *Request) (uint32, error) {
	switch {
	case req.Tag < 0 || req.Tag > maxTag:
		return 0, invalidf("rondo: the tag is %d: use one from 0 to %d", req.Tag, maxTag)
	case c.kind != Send && c.kind != Recv:
		return uint32(req.Root), nil
	}
	id, err := c.g.identify(c.seen, req.Root, req.ByID)
	switch {
	case err == nil && id != self(c.seen):
		return id, nil
	case !req.ByID:
		return 0, invalidf("rondo: rank %d cannot exchange with rank %d: name another of the %d members", c.seen.Rank, req.Root, len(c.seen.Members))
	case err != nil:
		return 0, invalidf("rondo: the peer is %w", err)
	}
	return 0, invalidf("rondo: replica %d cannot exchange with itself: name another member", id)
}

// otherEnd describes a transfer's peer.
func (s *signature) otherEnd() string {
	switch {
	case s.kind.sends():
		return fmt.Sprintf("to replica %d", s.to)
	case s.kind == RecvAny:
		return "from any member"
	}
	return fmt.Sprintf("from replica %d", s.root)
}

// channel is what the groups of all senders to one receiver and tag have in common.
func (c *Call) channel() uint64 {
	return childID(c.seen.Group, hashString(c.kind.traits().name), uint64(c.to), uint64(c.tag))
}

// ReceiveFrom implements actors.Planner.
func (c *Call) ReceiveFrom(sender uint32) {
	pair := &agree.Team{Group: c.channel() ^ uint64(sender), Epoch: 1, Members: []uint32{sender, c.to}}
	if !c.isRoot {
		pair.Rank = 1
	}
	c.task.Team = pair
}
