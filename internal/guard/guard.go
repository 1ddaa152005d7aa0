// Package guard runs the user's code so that it cannot take the library down.
package guard

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// Call runs f on the caller's goroutine, and turns a panic into an error.
func Call(f func() error) (err error) {
	defer func() {
		switch value := recover().(type) {
		case nil:
		case error:
			err = fmt.Errorf("panic: %w\n%s", value, debug.Stack())
		default:
			err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
		}
	}()
	return f()
}

var errGoexit = errors.New("the function ended its goroutine")

// Apart is Call on a goroutine of its own, which makes runtime.Goexit an error too.
func Apart(f func() error) error {
	outcome := make(chan error, 1)
	go func() {
		err := errGoexit
		defer func() { outcome <- err }()
		err = Call(f)
	}()
	return <-outcome
}
