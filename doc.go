// Package rondo provides all-reduce and its family of collective calls, which
// give the right answer when processes die.
//
// A job is a set of workers (processes), each of which runs one or more
// replicas of the same function. [Run] joins the job that the environment
// describes and calls that function with the [Group] of all replicas. The
// members of a group make the same calls in the same order.
//
// # Promises
//
// All surviving members get the same outcome from each call: the same bits and
// contributors, or the same error. When a member dies the call is redone among
// the rest, and its [Result] says who was lost. After an error the input is
// intact and the group still works, unless the error is [ErrEvicted],
// [ErrNoQuorum] or [ErrClosed]; after [ErrInterrupted] it first needs [Resume].
// Once a call returns, nothing touches its buffers.
//
// A call with a bad argument or an ended context fails on every member.
// Cancelling a context asks the job for a verdict, so the call may still succeed.
// To leave the job when a context ends, as on SIGTERM, see [WithLeaveOnCancel].
//
// # Ranks
//
// A rank that is passed to a call, as a root or as an index, means a member of
// the group as the caller last saw it. Ranks close up after a death, so read
// [Group.Rank] and [Group.Size] again after each call; an [ID] never changes.
//
// # Calls in the background
//
// A function whose name begins with Start begins the same call and returns a
// [Handle]. It matches the blocking form on other members.
package rondo
