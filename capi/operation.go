package main

// #include "bridge.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/rondo-go/rondo/internal/collective"
	"github.com/rondo-go/rondo/internal/guard"
)

// An operation is a call that may outlast the function that began it.
type operation struct {
	// await waits until the limit at most. Once its reply is not open, it is not called again.
	await  func(limit time.Time) reply
	cancel context.CancelFunc
	// state is set for a Sync.
	state *lentState

	waiting sync.Mutex // Held by the thread that waits, and for good once the call has ended.
	handle  uint64     // 0 until the caller has been told that the call is open.
}

var pending = reply{open: C.RONDO_PENDING}

// forever is the longest wait or timeout, and still fits a time.Duration.
const forever = 100 * 365 * 24 * time.Hour

func milliseconds(ms C.int64_t) time.Duration {
	return time.Duration(min(int64(ms), forever.Milliseconds())) * time.Millisecond
}

// limitOf returns when a wait ends, or the zero time for RONDO_BACKGROUND.
func limitOf(waitMS C.int64_t, result *C.rondo_result) (time.Time, error) {
	switch {
	case waitMS == C.RONDO_BLOCK:
		return time.Now().Add(forever), nil
	case waitMS < 0:
		return time.Time{}, collective.Invalid(fmt.Errorf("rondo: wait_ms is %d: give a time, RONDO_BLOCK or RONDO_BACKGROUND", waitMS))
	case result == nil:
		return time.Time{}, collective.Invalid(errors.New("rondo: result is NULL, so there is no place for a handle: give one, or wait with RONDO_BLOCK"))
	case waitMS == C.RONDO_BACKGROUND:
		return time.Time{}, nil
	}
	return time.Now().Add(milliseconds(waitMS)), nil
}

// serveWait is serve for an entry point that takes wait_ms.
func serveWait(s *C.scratch, waitMS C.int64_t, result *C.rondo_result, body func(limit time.Time) reply) C.rondo_status {
	return serve(s, result, func() reply {
		limit, err := limitOf(waitMS, result)
		if err != nil {
			return failure(err)
		}
		return body(limit)
	})
}

func (o *operation) wait(limit time.Time) reply {
	if !o.waiting.TryLock() {
		return failure(collective.Invalid(errors.New("rondo: another thread waits for this handle: wait on one at a time")))
	}
	// A call in the background always gets a handle, so that it has its buffers until it is waited for, on every run.
	r := pending
	if o.handle != 0 || !limit.IsZero() {
		r = o.await(limit)
	}
	if r.open == 0 {
		o.cancel()
		operations.remove(o.handle)
		return r
	}
	if o.handle == 0 {
		o.handle = operations.add(o)
	}
	r.handle = o.handle
	o.waiting.Unlock()
	return r
}

// inGoroutine makes an operation of a function that only blocks. state may be nil.
func inGoroutine(state *lentState, do func(context.Context) reply) *operation {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan reply, 1)
	go func() {
		if err := guard.Call(func() error { ended <- do(ctx); return nil }); err != nil {
			ended <- failure(err)
		}
	}()
	await := func(limit time.Time) reply {
		if len(ended) > 0 {
			return <-ended
		}
		select {
		case r := <-ended:
			return r
		case <-state.wanted():
			return reply{open: C.RONDO_WANTS_STATE}
		case <-time.After(time.Until(limit)):
			return pending
		}
	}
	return &operation{await: await, cancel: cancel, state: state}
}

//export rondoGoWait
func rondoGoWait(s *C.scratch, handle C.rondo_handle, waitMS C.int64_t, result *C.rondo_result) C.rondo_status {
	return serveWait(s, waitMS, result, func(limit time.Time) reply {
		o, err := findOperation(uint64(handle))
		if err != nil {
			return failure(err)
		}
		return o.wait(limit)
	})
}

//export rondoGoCancel
func rondoGoCancel(s *C.scratch, handle C.rondo_handle) C.rondo_status {
	return serve(s, nil, func() reply {
		o, err := findOperation(uint64(handle))
		if err == nil {
			o.cancel()
		}
		return failure(err)
	})
}
