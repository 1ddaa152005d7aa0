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
)

// lentState is the state of one Sync. Go never calls into the host, so one that is needed and was not given is asked for.
type lentState struct {
	ctx      context.Context
	asked    chan struct{} // Has a token when the caller is to be asked.
	known    chan struct{} // Closed once own and err are set.
	once     sync.Once
	own      []byte
	err      error
	received []byte
}

// give reports whether this was the first answer.
func (l *lentState) give(state C.rondo_buffer) (first bool) {
	l.once.Do(func() {
		l.own, l.err = bytesOf("the state", state, 1)
		l.err = collective.Invalid(l.err)
		close(l.known)
		first = true
	})
	return first
}

// wanted returns a channel that is never ready for a nil state.
func (l *lentState) wanted() <-chan struct{} {
	if l == nil {
		return nil
	}
	return l.asked
}

// MarshalBinary implements collective.State. A joiner that has the state may have to pass it on in the same Sync.
func (l *lentState) MarshalBinary() ([]byte, error) {
	if l.received != nil {
		return l.received, nil
	}
	select {
	case <-l.known:
		return l.own, l.err
	default:
		l.asked <- struct{}{}
	}
	select {
	case <-l.known:
		return l.own, l.err
	case <-l.ctx.Done():
		return nil, l.ctx.Err()
	}
}

// UnmarshalBinary implements collective.State. Sync does not use data again.
func (l *lentState) UnmarshalBinary(data []byte) error {
	l.received = data
	return nil
}

//export rondoGoSync
func rondoGoSync(s *C.scratch, world C.rondo_group, state *C.rondo_buffer, waitMS C.int64_t, result *C.rondo_result) C.rondo_status {
	return serveGroup(s, world, waitMS, result, func(m *member, limit time.Time) reply {
		lent := &lentState{asked: make(chan struct{}, 1), known: make(chan struct{})}
		switch {
		case state != nil:
			lent.give(*state)
		case result == nil:
			return failure(collective.Invalid(errors.New("rondo: Sync: state and result are both NULL: give an empty buffer if there is no state")))
		}
		return inGoroutine(lent, func(ctx context.Context) reply {
			lent.ctx = ctx
			outcome, err := m.group.Sync(ctx, lent, collective.Options{})
			return reply{Result: outcome, state: lent.received, err: err}
		}).wait(limit)
	})
}

//export rondoGoGiveState
func rondoGoGiveState(s *C.scratch, handle C.rondo_handle, state C.rondo_buffer) C.rondo_status {
	return serve(s, nil, func() reply {
		o, err := findOperation(uint64(handle))
		if err == nil && (o.state == nil || !o.state.give(state)) {
			err = collective.Invalid(fmt.Errorf("rondo: call %d wants no state: give it once, after RONDO_WANTS_STATE", handle))
		}
		return failure(err)
	})
}
