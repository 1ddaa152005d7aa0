// Package check compares outcomes. It returns errors and takes no testing.T, so
// that a replica can use it on any goroutine, or in a worker process.
package check

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/rondo-go/rondo"
)

// Equal checks that two slices have the same elements.
func Equal[T comparable](got, want []T) error {
	if len(got) != len(want) {
		return fmt.Errorf("got %d elements, want %d", len(got), len(want))
	}
	for i := range got {
		if got[i] != want[i] {
			return fmt.Errorf("element %d of %d is %v, want %v", i, len(got), got[i], want[i])
		}
	}
	return nil
}

// Failed checks that a call failed with target, if that is not nil, and said each phrase.
func Failed(err, target error, phrases ...string) error {
	if err == nil || target != nil && !errors.Is(err, target) {
		return fmt.Errorf("got the error %q, want %q saying %q", fmt.Sprint(err), fmt.Sprint(target), phrases)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			return fmt.Errorf("the error %q does not say %q", err.Error(), phrase)
		}
	}
	return nil
}

// Err drops the result of a call.
func Err(_ rondo.Result, err error) error { return err }

// Agreement checks that members have the same outcomes.
type Agreement struct{ first sync.Map }

// On compares what a member saw of something with what the first one to get there did.
func (a *Agreement) On(what string, values ...any) error {
	saw := fmt.Sprintf("%+v", values)
	if first, _ := a.first.LoadOrStore(what, saw); first != saw {
		return fmt.Errorf("%s: one member saw %.500s and another %.500s", what, first, saw)
	}
	return nil
}
