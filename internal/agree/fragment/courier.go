// Package fragment carries the large parts of control messages.
//
// The view agreement repeats its messages at every tick, and a report or a decision
// has no bound on its size. So a large part is replaced by a reference, and the
// receiver fetches it one fragment at a time. Each part then reaches each worker
// once, however many messages name it; no message is too large to send; and pings
// wait behind one fragment at most.
//
// To package agree this is only a network that may lose, delay and reorder
// messages. Like that package it is pure, and must not be called concurrently.
package fragment

import (
	"crypto/sha256"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/rondo-go/rondo/messages"
)

const (
	// maxInline is the size of the largest part that travels in its message. A
	// larger one costs another round trip.
	maxInline = 64 << 10
	// maxFragment is the most that is under way to a worker, for one part.
	maxFragment = 256 << 10
)

// Courier stands between one worker's agree.Machine and its network.
type Courier struct {
	self     uint64
	timeout  time.Duration
	transmit func(to uint64, msg *pb.Control)

	now       time.Duration // at the last tick
	outgoing  map[part]*encoded
	transfers []*transfer   // the parts that others have named
	waiting   []*pb.Control // messages with parts still to come
}

// encoded is a large part that this worker has sent a reference to. Parts never
// change once sent, so the pointer identifies one.
type encoded struct {
	reference *pb.Reference
	data      []byte
	used      time.Duration
}

// NewCourier returns the courier of a worker, given the job's failure timeout.
func NewCourier(self uint64, timeout time.Duration, transmit func(to uint64, msg *pb.Control)) *Courier {
	return &Courier{self: self, timeout: timeout, transmit: transmit, outgoing: map[part]*encoded{}}
}

// Send sends a message, with references in place of its large parts.
func (c *Courier) Send(to uint64, msg *pb.Control) {
	c.transmit(to, replaceParts(msg, c.refer))
}

// refer returns what travels in place of a part.
func (c *Courier) refer(p part) part {
	e := c.outgoing[p]
	if e == nil {
		if proto.Size(p) <= maxInline {
			return p
		}
		data, err := proto.MarshalOptions{Deterministic: true}.Marshal(p)
		if err != nil {
			return p // The network will say what is wrong with it.
		}
		digest := sha256.Sum256(data)
		e = &encoded{reference: &pb.Reference{Digest: digest[:], Size: uint64(len(data))}, data: data}
		c.outgoing[p] = e
	}
	e.used = c.now
	return standIn(p, e.reference)
}

// Receive takes a message from the network, and returns those that are now whole.
func (c *Courier) Receive(msg *pb.Control) []*pb.Control {
	switch body := msg.GetBody().(type) {
	case *pb.Control_Fetch:
		c.onFetch(msg.GetFrom(), body.Fetch)
		return nil
	case *pb.Control_Fragment:
		return c.onFragment(body.Fragment)
	}
	if whole := c.resolve(msg); whole != nil {
		return []*pb.Control{whole}
	}
	// The latest of a sender's messages of one kind makes the others needless.
	c.waiting = slices.DeleteFunc(c.waiting, func(old *pb.Control) bool {
		return old.GetFrom() == msg.GetFrom() && bodyOf(old) == bodyOf(msg)
	})
	c.waiting = append(c.waiting, msg)
	return nil
}

func (c *Courier) onFetch(from uint64, fetch *pb.Fetch) {
	for _, e := range c.outgoing {
		if slices.Equal(e.reference.GetDigest(), fetch.GetDigest()) && fetch.GetOffset() < e.reference.GetSize() {
			e.used = c.now
			rest := e.data[fetch.GetOffset():]
			fragment := &pb.Fragment{Digest: fetch.GetDigest(), Offset: fetch.GetOffset(), Data: rest[:min(len(rest), maxFragment)]}
			c.transmit(from, &pb.Control{From: c.self, Body: &pb.Control_Fragment{Fragment: fragment}})
			return
		}
	}
}

// Tick repeats lost requests, and forgets the parts that nobody has named or
// fetched for a timeout. A message that waits for one of those is lost.
func (c *Courier) Tick(now time.Duration) {
	c.now = now
	maps.DeleteFunc(c.outgoing, func(_ part, e *encoded) bool { return now-e.used > c.timeout })
	c.transfers = slices.DeleteFunc(c.transfers, func(t *transfer) bool { return now-t.used > c.timeout })
	c.waiting = slices.DeleteFunc(c.waiting, func(msg *pb.Control) bool {
		return slices.ContainsFunc(partsOf(msg), func(p part) bool { return p.GetReference() != nil && c.find(p.GetReference().GetDigest()) == nil })
	})
	for _, t := range c.transfers {
		if t.whole == nil && now-t.asked >= t.patience {
			// On a slow link the fragment is still under way, and copies would pile up behind it.
			t.patience = min(2*t.patience, c.timeout/2)
			c.fetch(t)
		}
	}
}
