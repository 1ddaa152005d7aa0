package rondo

import (
	"errors"
	"slices"

	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/collective"
)

// Errors to test for with [errors.Is]. After the first five the group still
// works; after the others this replica is out of it.
var (
	// ErrMismatch means that the members made different calls.
	ErrMismatch = collective.ErrMismatch
	// ErrRootLost means that the root of the call died or left.
	ErrRootLost = collective.ErrRootLost
	// ErrResized means that the call cannot be made with the members that remain.
	ErrResized = collective.ErrResized
	// ErrInvalid means that an argument or an option was bad, on this member or on another.
	ErrInvalid = collective.ErrInvalid
	// ErrInterrupted means that a member called [Group.Interrupt]. Call [Resume] before any other call of the group.
	ErrInterrupted = collective.ErrInterrupted

	// ErrEvicted means that the job went on without this replica.
	ErrEvicted = agree.ErrEvicted
	// ErrNoQuorum means that this worker lost touch with too many others to go on.
	ErrNoQuorum = agree.ErrNoQuorum
	// ErrClosed means that this replica has left the group or the job.
	ErrClosed = agree.ErrClosed
)

// CallError is the failure of a call, with the members that it is about. Its text is the same on every member.
// Find it with [errors.As]. It may gain fields.
type CallError struct {
	// IDs are the members that it is about: those that have gone, whose calls differ from the most common one, or whose
	// argument, op or context made the call fail. After a deadline they are the Missing, if any were. It is empty if there
	// are none in particular. Where two calls are equally common, those named need not be the ones at fault.
	IDs []ID
	// Ranks has the rank of each of IDs, as the caller last saw the group, or -1 for one that was no longer in it.
	Ranks []int
	// Missing are the members that had not made the call when a deadline failed it. They can be given to [Group.Evict].
	Missing []ID

	cause *collective.Error
}

func (e *CallError) Error() string {
	if e.cause == nil {
		return "rondo: a call failed"
	}
	return e.cause.Error()
}

// Unwrap returns one of this package's errors or a context's. Where the user's own error made the call fail, it returns that.
func (e *CallError) Unwrap() error {
	if e.cause == nil {
		return nil
	}
	return e.cause.Unwrap()
}

// Is lets [errors.Is] find [ErrInvalid] as well as the error that Unwrap returns, where a bad argument made the call fail.
func (e *CallError) Is(target error) bool { return e.cause != nil && e.cause.Is(target) }

func publicError(err error) error {
	if e, ok := err.(*collective.Error); ok { //nolint:errorlint // One that is wrapped is not this call's own.
		return &CallError{IDs: toIDs(e.Subjects), Ranks: e.Ranks, Missing: toIDs(e.Missing), cause: e}
	}
	return err
}

// joinDistinct joins errors, saying once what several replicas report alike.
func joinDistinct(errs []error) error {
	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	errs = slices.CompactFunc(errs, func(a, b error) bool { return a.Error() == b.Error() })
	if len(errs) == 1 {
		return errs[0]
	}
	return errors.Join(errs...)
}
