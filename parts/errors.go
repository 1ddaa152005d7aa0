package parts

import (
	"errors"
	"fmt"

	"github.com/rondo-go/rondo"
)

// ErrLost means that every member with a copy of some part is gone. All that remain get it.
var ErrLost = errors.New("parts: state lost")

// errRegroup ends an attempt, on all members at the same point, because the members have changed.
var errRegroup = errors.New("parts: the members have changed")

// ownFault is an error that only this member knows of so far. It must be announced, or the others would wait for ever.
type ownFault struct {
	replica rondo.ID
	cause   error
}

func (f *ownFault) Error() string {
	if f.replica < 0 {
		return fmt.Sprintf("parts: %v", f.cause)
	}
	return fmt.Sprintf("parts: on replica %d: %v", f.replica, f.cause)
}

func (f *ownFault) Unwrap() error { return f.cause }

// failure is a fault that has been announced. It reads the same on every member.
type failure struct {
	text    string
	invalid bool
	local   error // This member's own fault, if it had one.
}

func (f *failure) Error() string { return f.text }
func (f *failure) Unwrap() error { return f.local }

func (f *failure) Is(target error) bool { return f.invalid && target == rondo.ErrInvalid }

// malformed is the error for bytes from a peer that make no sense, which only another version of Rondo would send.
func malformed(what string) error {
	return fmt.Errorf("a member sent a malformed %s: run the same build on all workers", what)
}
