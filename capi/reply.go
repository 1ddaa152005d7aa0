package main

// #include "bridge.h"
import "C"

import (
	"context"
	"errors"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/collective"
	"github.com/rondo-go/rondo/internal/guard"
)

// A reply is what an entry point returns, before it is copied to C's memory.
type reply struct {
	// open is RONDO_PENDING or RONDO_WANTS_STATE while the call has not ended.
	open          C.rondo_status
	handle, group uint64
	collective.Result
	entries *entries
	state   []byte
	err     error
}

func failure(err error) reply { return reply{err: err} }

// statuses begins with the errors that end a membership, since those may wrap one of the others as their cause.
var statuses = []struct {
	err    error
	status C.rondo_status
}{
	{rondo.ErrEvicted, C.RONDO_ERR_EVICTED},
	{rondo.ErrNoQuorum, C.RONDO_ERR_NO_QUORUM},
	{rondo.ErrClosed, C.RONDO_ERR_CLOSED},
	{rondo.ErrInvalid, C.RONDO_ERR_INVALID},
	{rondo.ErrMismatch, C.RONDO_ERR_MISMATCH},
	{rondo.ErrRootLost, C.RONDO_ERR_ROOT_LOST},
	{rondo.ErrResized, C.RONDO_ERR_RESIZED},
	{context.DeadlineExceeded, C.RONDO_ERR_TIMEOUT},
	{context.Canceled, C.RONDO_ERR_CANCELED},
}

func (r *reply) status() C.rondo_status {
	if r.err == nil {
		return r.open
	}
	for _, known := range statuses {
		if errors.Is(r.err, known.err) {
			return known.status
		}
	}
	return C.RONDO_ERR_OTHER
}

var outOfMemory = C.CString("rondo: there is no memory for the call's result: free some, or give a gather its dsts")

// serve runs the body of an entry point. A panic there would end the host's process, so it becomes an error.
func serve(s *C.scratch, result *C.rondo_result, body func() reply) C.rondo_status {
	var r reply
	if err := guard.Call(func() error { r = body(); return nil }); err != nil {
		r = failure(err)
	}
	if result == nil {
		r = failure(r.err)
		result = new(C.rondo_result)
	}
	zero(result)
	if !r.copyTo(s, result) {
		s.error = outOfMemory
		return C.RONDO_ERR_OTHER
	}
	return r.status()
}

// copyTo reports whether there was enough memory.
func (r *reply) copyTo(s *C.scratch, result *C.rondo_result) bool {
	var text string
	var subjects []uint32
	if r.err != nil {
		text = r.err.Error() + "\x00"
		if e, ok := errors.AsType[*collective.Error](r.err); ok {
			subjects = e.Subjects
		}
	}
	size := padded(len(text)) + padded(len(r.state)) + r.entries.scratchSize()
	for _, ids := range [...][]uint32{r.Contributors, r.Lost, r.Joined, subjects} {
		size += paddedList[C.int32_t](len(ids))
	}
	a, ok := newArena(s, size)
	if !ok {
		return false
	}
	s.error = a.text(text)
	result.handle = C.rondo_handle(r.handle)
	result.group = C.rondo_group(r.group)
	result.epoch = C.uint64_t(r.Epoch)
	result.contributors = a.ids(r.Contributors)
	result.lost = a.ids(r.Lost)
	result.joined = a.ids(r.Joined)
	result.subjects = a.ids(subjects)
	result.state = a.buffer(r.state, 1)
	r.entries.copyTo(&a, result)
	return true
}
