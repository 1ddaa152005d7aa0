package main

// #include "bridge.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rondo-go/rondo/internal/collective"
)

//export rondoGoRun
func rondoGoRun(s *C.scratch, group C.rondo_group, call *C.rondo_call, waitMS C.int64_t, result *C.rondo_result) C.rondo_status {
	return serveGroup(s, group, waitMS, result, func(m *member, limit time.Time) reply {
		var req request
		if call == nil {
			return failure(collective.Invalid(errors.New("rondo: the call is NULL: give one")))
		}
		if req.Kind = kinds[call.kind]; req.Kind == 0 {
			return failure(collective.Invalid(fmt.Errorf("rondo: there is no call of kind %d: give one such as RONDO_ALL_REDUCE", call.kind)))
		}
		req.read(call, m.size())
		terms := collective.Terms{Refusal: req.refusal, Size: int(call.size)}
		if waitMS == C.RONDO_BLOCK && call.timeout_ms == 0 && terms == (collective.Terms{}) {
			// Nothing can interrupt this call, so it may be one that the group has prepared before.
			var outcome collective.Result
			err := m.group.Run(context.Background(), &req.Request, &outcome)
			return concluded(outcome, req.entries, err)
		}
		terms.DriveUntil = limit
		return m.start(&req, terms, milliseconds(call.timeout_ms)).wait(limit)
	})
}

func (m *member) size() int {
	if team := m.group.Team(); team != nil {
		return len(team.Members)
	}
	return 0
}

func (m *member) start(req *request, terms collective.Terms, timeout time.Duration) *operation {
	ctx, cancel := contextFor(timeout)
	call := m.group.StartOn(ctx, &req.Request, terms)
	received := req.entries
	return &operation{cancel: cancel, await: func(limit time.Time) reply {
		if !call.Await(limit) {
			return pending
		}
		outcome, err := call.Wait()
		return concluded(outcome, received, err)
	}}
}

func contextFor(timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout > 0 {
		return context.WithTimeout(context.Background(), timeout)
	}
	return context.WithCancel(context.Background())
}

func concluded(outcome collective.Result, received *entries, err error) reply {
	if err != nil {
		received = nil
	}
	return reply{Result: outcome, entries: received, err: err}
}
