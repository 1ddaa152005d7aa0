package collective

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rondo-go/rondo/internal/agree"
	pb "github.com/rondo-go/rondo/messages"
)

// Package rondo exports and explains these.
var (
	ErrMismatch = errors.New("rondo: calls do not match")
	ErrRootLost = errors.New("rondo: root lost")
	ErrResized  = errors.New("rondo: group resized")
	ErrInvalid  = errors.New("rondo: invalid argument")

	ErrInterrupted = errors.New("rondo: group interrupted")
)

var causes = map[pb.Failure_Cause]error{
	pb.Failure_CAUSE_MISMATCH:  ErrMismatch,
	pb.Failure_CAUSE_ROOT_LOST: ErrRootLost,
	pb.Failure_CAUSE_RESIZED:   ErrResized,
	pb.Failure_CAUSE_CANCELED:  fmt.Errorf("rondo: %w", context.Canceled),
	pb.Failure_CAUSE_DEADLINE:  fmt.Errorf("rondo: %w", context.DeadlineExceeded),

	pb.Failure_CAUSE_INTERRUPTED: ErrInterrupted,
}

// Error is the failure of a call. It reads the same on every member. Where the user's own error made the call fail, it
// wraps that too.
type Error struct {
	// Subjects are the replicas that it is about, and Ranks their places as the caller last saw them, or -1.
	Subjects []uint32
	Ranks    []int
	// Missing had not made a call whose deadline passed.
	Missing []uint32

	failure *pb.Failure
	local   error
}

func newError(failure *pb.Failure, local error, seen *agree.Team) *Error {
	e := &Error{Subjects: failure.GetSubjects(), Missing: failure.GetRollCall().GetMissing(), failure: failure, local: local}
	// A member that finds too few others left is only the messenger.
	if len(e.Subjects) == 0 && failure.GetCause() != pb.Failure_CAUSE_RESIZED && failure.GetCause() != pb.Failure_CAUSE_MISMATCH {
		e.Subjects = []uint32{failure.GetReplica()}
	}
	for _, id := range e.Subjects {
		e.Ranks = append(e.Ranks, slices.Index(seen.Members, id))
	}
	return e
}

func (e *Error) Error() string {
	if cause := causes[e.failure.GetCause()]; cause != nil {
		return fmt.Sprintf("%v: %s", cause, e.failure.GetText())
	}
	return "rondo: " + e.failure.GetText()
}

func (e *Error) Unwrap() error {
	if cause := causes[e.failure.GetCause()]; cause != nil {
		return cause
	}
	return e.local
}

// Is matches ErrInvalid on every member, and not only on the one whose argument was bad.
func (e *Error) Is(target error) bool {
	return target == ErrInvalid && e.failure.GetCause() == pb.Failure_CAUSE_INVALID
}

// resized reports whether the call itself failed with ErrResized, rather than with a user's error that wraps it on one
// member only.
func resized(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.failure.GetCause() == pb.Failure_CAUSE_RESIZED
}

// invalid is an error that is also ErrInvalid.
type invalid struct{ error }

func (e invalid) Unwrap() error        { return e.error }
func (e invalid) Is(target error) bool { return target == ErrInvalid }

// Invalid returns an error that reads as err does and matches [ErrInvalid] too, or nil for nil.
func Invalid(err error) error {
	if err == nil {
		return nil
	}
	return invalid{err}
}

func invalidf(format string, args ...any) error { return invalid{fmt.Errorf(format, args...)} }
