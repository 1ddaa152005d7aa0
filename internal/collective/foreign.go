package collective

import (
	"context"
	"fmt"
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// Terms are what a caller in another language adds to a request. Its front end checks arguments that Go's types would have.
type Terms struct {
	// Refusal is a bad argument that the front end has found. It fails the call on every member.
	Refusal error
	// Size, unless 0, fails the call with ErrResized if the caller saw another number of members.
	Size int
	// DriveUntil, unless zero, has the caller begin the call itself, which is quicker if it is going to wait anyway.
	DriveUntil time.Time
}

// StartOn is [Group.Start] on the given terms.
func (g *Group) StartOn(ctx context.Context, req *Request, terms Terms) *Call {
	c := newCall(ctx, g, req.Kind, req.Options)
	c.refuse(terms.Refusal)
	if c.ok() && terms.Size != 0 && terms.Size != len(c.seen.Members) {
		c.refusal = fmt.Errorf("the call needs %d members, and the group has %d", terms.Size, len(c.seen.Members))
		c.refusalCause = pb.Failure_CAUSE_RESIZED
	}
	c.prepare(req)
	if terms.DriveUntil.IsZero() {
		c.start()
	} else if c.sealForBackground() {
		g.replica.StartAndDrive(c.ctx, &c.task, terms.DriveUntil)
	}
	return c
}

// Await waits until the limit at most, and reports whether [Call.Wait] would now return at once.
func (c *Call) Await(limit time.Time) bool { return c.seen == nil || c.task.Await(limit) }
