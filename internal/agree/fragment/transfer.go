package fragment

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/rondo-go/rondo/messages"
)

// transfer is a large part that is being fetched, or has been.
type transfer struct {
	reference *pb.Reference
	like      part     // a message of its type
	source    uint64   // the last worker that named it
	fragments [][]byte // nil once it is whole
	received  uint64   // their length
	whole     part

	used     time.Duration // when it was last named, or grew
	asked    time.Duration
	patience time.Duration // how long after that to ask again
}

func (c *Courier) find(digest []byte) *transfer {
	for _, t := range c.transfers {
		if slices.Equal(t.reference.GetDigest(), digest) {
			return t
		}
	}
	return nil
}

// resolve returns a message with its references replaced. If it lacks a part, it
// sees to it that the part is fetched, and returns nil.
func (c *Courier) resolve(msg *pb.Control) *pb.Control {
	complete := true
	whole := replaceParts(msg, func(p part) part {
		if p.GetReference() == nil {
			return p
		}
		t := c.transferOf(p, msg.GetFrom())
		if t.whole == nil || t.whole.ProtoReflect().Type() != p.ProtoReflect().Type() {
			complete = false
			return p
		}
		return t.whole
	})
	if !complete {
		return nil
	}
	return whole
}

func (c *Courier) transferOf(p part, source uint64) *transfer {
	t := c.find(p.GetReference().GetDigest())
	if t == nil {
		t = &transfer{reference: p.GetReference(), like: p, source: source, patience: c.timeout / 10}
		c.transfers = append(c.transfers, t)
		c.fetch(t)
	}
	t.source = source
	t.used = c.now
	return t
}

func (c *Courier) fetch(t *transfer) {
	t.asked = c.now
	fetch := &pb.Fetch{Digest: t.reference.GetDigest(), Offset: t.received}
	c.transmit(t.source, &pb.Control{From: c.self, Body: &pb.Control_Fetch{Fetch: fetch}})
}

func (c *Courier) onFragment(fragment *pb.Fragment) []*pb.Control {
	t := c.find(fragment.GetDigest())
	if t == nil || t.whole != nil || fragment.GetOffset() != t.received || len(fragment.GetData()) == 0 {
		return nil
	}
	t.fragments = append(t.fragments, fragment.GetData())
	t.received += uint64(len(fragment.GetData()))
	t.used = c.now
	if t.received < t.reference.GetSize() {
		c.fetch(t)
		return nil
	}
	whole := blank(t.like)
	if err := proto.Unmarshal(slices.Concat(t.fragments...), whole); err != nil {
		c.transfers = slices.DeleteFunc(c.transfers, func(other *transfer) bool { return other == t })
		return nil
	}
	t.whole = whole
	t.fragments = nil
	return c.release()
}

// release returns the waiting messages that have become whole.
func (c *Courier) release() (ready []*pb.Control) {
	c.waiting = slices.DeleteFunc(c.waiting, func(msg *pb.Control) bool {
		whole := c.resolve(msg)
		if whole != nil {
			ready = append(ready, whole)
		}
		return whole != nil
	})
	return ready
}
