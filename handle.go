package rondo

import (
	"cmp"
	"errors"
	"sync"

	"github.com/rondo-go/rondo/internal/collective"
)

// Handle is a call that advances in the background. Its buffers belong to it
// until Wait returns: other calls of the replica may read what it only reads, and
// one that overlaps them in any other way fails, on every member.
//
// Wait for every handle: until then the group's Rank and Size stay as they
// were. Sixteen calls of a group run at a time and the rest queue; once 1,024
// are unfinished, starting another waits for the oldest.
type Handle struct {
	group *Group

	waited sync.Once
	result Result
	err    error

	mu      sync.Mutex
	call    *collective.Call // Nil once it has been waited for, so that its buffers can be collected.
	done    <-chan struct{}
	release func() bool
}

var errNotStarted = collective.Invalid(errors.New("rondo: the handle has no call; get one from a Start function"))

// Wait returns what the blocking form of the call would have. It may be called
// again, and from several goroutines.
func (h *Handle) Wait() (Result, error) {
	if h == nil {
		return Result{}, errNotStarted
	}
	h.waited.Do(h.wait)
	return h.result, h.err
}

func (h *Handle) wait() {
	if h.call == nil {
		h.err = errNotStarted
		return
	}
	result, err := h.call.Wait()
	h.result = h.group.result(result)
	h.err = publicError(err)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.call = nil
	if h.release != nil {
		h.release()
	}
}

var alreadyDone = func() <-chan struct{} {
	closed := make(chan struct{})
	close(closed)
	return closed
}()

// Done returns a channel that is closed once Wait would not block, for use in a select. The call must still be waited
// for: until then its buffers are not the caller's.
func (h *Handle) Done() <-chan struct{} {
	if h == nil {
		return alreadyDone
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.done == nil && h.call != nil {
		h.done, h.release = h.call.Done()
	}
	return cmp.Or(h.done, alreadyDone)
}
