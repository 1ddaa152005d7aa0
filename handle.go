package rondo

import (
	"errors"
	"sync"
)

// Handle is a call that advances in the background. Its buffers belong to it
// until Wait returns: other calls of the replica may read what it only reads, and
// one that overlaps them in any other way fails, on every member.
//
// Wait for every handle: until then the group's Rank and Size stay as they
// were. Sixteen calls of a group run at a time and the rest queue; once 1,024
// are unfinished, starting another waits for the oldest.
type Handle struct {
	once   sync.Once
	call   *call
	result Result
	err    error
}

var errNotStarted = errors.New("rondo: the handle has no call; get one from a Start function")

// Wait returns what the blocking form of the call would have. It may be called
// again, and from several goroutines.
func (h *Handle) Wait() (Result, error) {
	if h == nil {
		return Result{}, errNotStarted
	}
	h.once.Do(func() {
		if h.err = errNotStarted; h.call != nil {
			h.result, h.err = h.call.wait()
			h.call = nil
		}
	})
	return h.result, h.err
}
