package rondo

import "context"

// Interrupt makes the group's calls fail with [ErrInterrupted] on every member, its
// transfers included: those that are open, and all that a member makes before it calls
// [Resume]. So a member that has seen a death can free others that wait for it, as with
// ULFM's MPI_Comm_revoke. Other groups, also those made from this one, are not affected.
//
// One member asks, from any goroutine, and does not wait. Requests that come before their
// members resume count as one. A call that has succeeded on any member still does on all.
// The text of cause, which may be nil, goes into the error. Interrupt itself fails only if
// the replica is not in the job.
func (g *Group) Interrupt(cause error) error { return g.core().Interrupt(cause) }

// Resume ends an interruption, and returns once every member has called it, the one that
// asked included. The group's calls and transfers then start afresh, however many each
// member had made. It is otherwise a [Barrier]: ranks close up, so wait for all handles
// first. It also works below the minimum of [WithMinReplicas].
func Resume(ctx context.Context, g *Group, opts ...CallOption) (Result, error) {
	result, err := g.core().Resume(ctx, applyOptions(opts))
	return g.result(result), publicError(err)
}
