package rondo

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rondo-go/rondo/internal/agree"
	pb "github.com/rondo-go/rondo/messages"
)

// Errors to test for with [errors.Is]. After the first three the group still
// works; after the others this replica is out of it.
var (
	// ErrMismatch means that the members made different calls.
	ErrMismatch = errors.New("rondo: calls do not match")
	// ErrRootLost means that the root of the call died or left.
	ErrRootLost = errors.New("rondo: root lost")
	// ErrResized means that the call cannot be made with the members that remain.
	ErrResized = errors.New("rondo: group resized")

	// ErrEvicted means that the job went on without this replica.
	ErrEvicted = agree.ErrEvicted
	// ErrNoQuorum means that this worker lost touch with too many others to go on.
	ErrNoQuorum = agree.ErrNoQuorum
	// ErrClosed means that this replica has left the group or the job.
	ErrClosed = agree.ErrClosed
)

var causes = map[pb.Failure_Cause]error{
	pb.Failure_CAUSE_MISMATCH:  ErrMismatch,
	pb.Failure_CAUSE_ROOT_LOST: ErrRootLost,
	pb.Failure_CAUSE_RESIZED:   ErrResized,
	pb.Failure_CAUSE_CANCELED:  fmt.Errorf("rondo: %w", context.Canceled),
	pb.Failure_CAUSE_DEADLINE:  fmt.Errorf("rondo: %w", context.DeadlineExceeded),
}

// callError reads the same on every member. Where the user's own error made
// the call fail, it wraps that too.
type callError struct {
	failure *pb.Failure
	local   error
}

func (e *callError) Error() string {
	if cause := causes[e.failure.GetCause()]; cause != nil {
		return fmt.Sprintf("%v: %s", cause, e.failure.GetText())
	}
	return "rondo: " + e.failure.GetText()
}

// resized reports whether the call itself failed with ErrResized, rather than
// with a user's error that wraps it on one member only.
func resized(err error) bool {
	e, ok := errors.AsType[*callError](err)
	return ok && e.failure.GetCause() == pb.Failure_CAUSE_RESIZED
}

func (e *callError) Unwrap() error {
	if cause := causes[e.failure.GetCause()]; cause != nil {
		return cause
	}
	return e.local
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
