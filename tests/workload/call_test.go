package workload

import (
	"context"
	"fmt"
	"hash/crc32"
	"math"
	"time"

	"github.com/rondo-go/rondo"
)

// group is a group with a label that all its members share. It may be nil.
type group struct {
	*rondo.Group
	label string
}

// call is one replica's part in a plan. Its root and peer are ranks, and its
// trouble is set only on the culprit.
type call struct {
	plan
	key  callKey
	g    *rondo.Group
	seen []rondo.ID
	self rondo.ID
	rank int

	ctx    context.Context
	cancel context.CancelFunc
	opts   []rondo.CallOption
	trial  *trial
	handle *rondo.Handle
	made   group // by Split or Subgroup
}

// newCall lays a plan out on a group, and returns nil if this replica has no part in it.
func newCall(p plan, g group) *call {
	size := g.Size()
	if size == 0 || size == 1 && p.kind == transfer {
		return nil
	}
	c := &call{plan: p, key: callKey{p.step, p.index, g.label}, g: g.Group, seen: g.Members(), self: g.ID(), rank: g.Rank()}
	c.root %= size
	culprit := p.culprit % size
	if p.kind == transfer {
		c.peer = (c.root + 1 + p.peer%(size-1)) % size
		culprit = []int{c.root, c.peer}[p.culprit%2]
		if !c.isRoot() && c.rank != c.peer {
			return nil
		}
	} else if p.kind.rooted() && p.peer%2 == 0 {
		culprit = c.root
	}
	if c.rank != culprit || c.trouble == overlaps && c.lender == nil {
		c.trouble = noTrouble
	}
	if c.trouble == differs {
		c.differ(c.choice("difference"), size)
	}
	return c
}

func (c *call) isRoot() bool { return c.rank == c.root }

// awaited reports whether another member could finish its own part of the call
// without this one, and yet must not succeed.
func (c *call) awaited() bool {
	switch c.kind {
	case transfer:
		return !c.isRoot()
	case reduce, gather:
		return c.isRoot()
	}
	return c.requireAll
}

// choice is a random number of this member's own, for the named purpose.
func (c *call) choice(purpose string) uint64 {
	return hash(c.seed, c.step, c.index, int(c.self), int(crc32.ChecksumIEEE([]byte(purpose))))
}

// delay is a short time, which is as likely to be microseconds as milliseconds.
func (c *call) delay() time.Duration { return time.Microsecond << (c.choice("delay") % 15) }

// prepare makes the call's arguments, with its trouble in them.
func (c *call) prepare(ctx context.Context) {
	c.opts = c.options()
	if c.restricted {
		c.opts = append(c.opts, rondo.CanCompute(c.canCompute))
	}
	if c.trouble == hurries {
		c.ctx, c.cancel = context.WithTimeout(ctx, c.delay())
	} else {
		c.ctx, c.cancel = context.WithCancel(ctx)
	}
	c.trial = arithmetics[c.arithmetic].prepare(c)
	switch c.trouble {
	case misuses:
		c.opts = append(c.opts, rondo.Using(math.MaxUint8))
	case givenUp:
		c.cancel()
	case cancels:
		time.AfterFunc(c.delay(), c.cancel)
	case dawdles:
		time.Sleep(c.delay())
	case interrupts:
		time.Sleep(c.delay())
		_ = c.g.Interrupt(nil) // If the replica has ended, the call says so.
	}
}

func (c *call) beginning() *beginning {
	b := &beginning{
		callKey: c.key, At: now(), Kind: c.kind, Form: c.form.String(), Seen: c.seen,
		Root: nobody, RequireAll: c.requireAll, Restricted: c.restricted, Trouble: c.trouble, Interruptible: c.interruptible,
	}
	if c.kind.rooted() {
		b.Root = c.seen[c.root]
	}
	if c.kind == transfer {
		b.Seen = []rondo.ID{b.Root, c.seen[c.peer]}
	}
	return b
}

func (c *call) String() string {
	return fmt.Sprintf("replica %d of %v in call %v, %v", c.self, c.seen, c.key, c.form)
}
