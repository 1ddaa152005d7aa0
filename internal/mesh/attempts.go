package mesh

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
)

var (
	errPending       = errors.New("no answer yet")
	errPendingLookup = errors.New("the name has yet to resolve")
)

// attempts remembers how the last lookup of each name and the last dial of each address went. Failures are routine
// while a job starts, and worth telling only if it never does.
type attempts struct {
	mu         sync.Mutex
	lookups    map[string]lookup // By entry of Join.
	dials      map[string]error  // By IP and port. It is nil after a success.
	turnedAway error             // Why this worker last refused another.
	shortage   error             // The last failure for lack of descriptors.
}

type lookup struct {
	addresses []string
	err       error
}

func newAttempts() *attempts {
	return &attempts{lookups: map[string]lookup{}, dials: map[string]error{}}
}

// lookUp makes a lookup that hangs show as one.
func (a *attempts) lookUp(entry string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, tried := a.lookups[entry]; !tried {
		a.lookups[entry] = lookup{err: errPendingLookup}
	}
}

func (a *attempts) resolved(entry string, addresses []string, err error) {
	a.noteShortage(err)
	a.mu.Lock()
	defer a.mu.Unlock()
	if !errors.Is(err, context.Canceled) {
		a.lookups[entry] = lookup{addresses, err}
	}
}

func (a *attempts) begin(address string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, tried := a.dials[address]; !tried {
		a.dials[address] = errPending
	}
}

// end passes over a dial that this worker broke off, which says nothing of the other end.
func (a *attempts) end(address string, err error) {
	a.noteShortage(err)
	a.mu.Lock()
	defer a.mu.Unlock()
	if !errors.Is(err, context.Canceled) && !errors.Is(err, net.ErrClosed) {
		a.dials[address] = err
	}
}

func (a *attempts) noteTurnedAway(from net.Addr, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.turnedAway = fmt.Errorf("it turned away a worker from %v: %w", from, err)
}

func (a *attempts) noteShortage(err error) {
	if isShortage(err) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.shortage = err
	}
}
