package strategy

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// guarded runs the user's code, and turns a panic or a runtime.Goexit into an error.
func guarded(fn func() error) error {
	outcome := make(chan error, 1)
	go func() {
		err := errors.New("strategy: the function ended its goroutine")
		defer func() {
			switch value := recover().(type) {
			case nil:
			case error:
				err = fmt.Errorf("panic: %w\n%s", value, debug.Stack())
			default:
				err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
			}
			outcome <- err
		}()
		err = fn()
	}()
	return <-outcome
}
