package collective

import (
	"fmt"

	"github.com/rondo-go/rondo/internal/extent"
)

// A call's buffers are its own from when it is made until it has been waited for.
// Had that ended when the call does, the same mistake would be an error on one
// run and a wrong sum on the next.

// footprint is the caller's memory that a call uses. It is fixed before the call
// begins, and keeps that memory alive.
type footprint struct {
	read, written []byte
	// more, if set, gives the rest, for a call that has lists of buffers.
	more func() extent.Use
}

// Use implements extent.User.
func (f *footprint) Use() (use extent.Use) {
	if f.more != nil {
		use = f.more()
	}
	use.Reads = append(use.Reads, extent.Of(f.read))
	use.Writes = append(use.Writes, extent.Of(f.written))
	return use
}

// claimBuffers refuses the call if another open call of the replica, in any
// group, is in its way.
func (c *Call) claimBuffers() {
	if c.ok() {
		c.refuse(overlapError(c.g.claims.Acquire(&c.claim, c)))
	}
}

// claimOutputs adds memory that the call has found out it will write.
func (c *Call) claimOutputs(outputs [][]byte) error {
	if len(outputs) == 0 {
		return nil
	}
	return overlapError(c.g.claims.Extend(&c.claim, extent.OfEach(outputs)))
}

func overlapError(other string, ok bool) error {
	if ok {
		return nil
	}
	return fmt.Errorf("a buffer overlaps one of %s, which is still open, and one of the two calls writes there: wait for that call first, or give each its own memory", other)
}
