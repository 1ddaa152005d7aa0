package main

// #include "bridge.h"
import "C"

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/rondo-go/rondo/internal/collective"
)

// serveGroup is serveWait for an entry point that takes a group.
func serveGroup(s *C.scratch, group C.rondo_group, waitMS C.int64_t, result *C.rondo_result, body func(*member, time.Time) reply) C.rondo_status {
	return serveWait(s, waitMS, result, func(limit time.Time) reply {
		m, err := findGroup(uint64(group))
		if err != nil {
			return failure(err)
		}
		return body(m, limit)
	})
}

//export rondoGoMembers
func rondoGoMembers(s *C.scratch, group C.rondo_group, rank *C.int32_t, members *C.rondo_ids) C.rondo_status {
	var result C.rondo_result
	own := -1
	status := serveGroup(s, group, C.RONDO_BLOCK, &result, func(m *member, _ time.Time) (r reply) {
		if team := m.group.Team(); team != nil {
			own = team.Rank
			r.Contributors = team.Members
		}
		return r
	})
	if rank != nil {
		*rank = C.int32_t(own)
	}
	if members != nil {
		zero(members)
		*members = result.contributors
	}
	return status
}

//export rondoGoSplit
func rondoGoSplit(s *C.scratch, group C.rondo_group, colour, key C.int32_t, waitMS C.int64_t, result *C.rondo_result) C.rondo_status {
	return serveGroup(s, group, waitMS, result, func(m *member, limit time.Time) reply {
		return inGoroutine(nil, func(ctx context.Context) reply {
			child, outcome, err := m.group.Split(ctx, int(colour), int(key), collective.Options{})
			return reply{group: m.register(child), Result: outcome, err: err}
		}).wait(limit)
	})
}

//export rondoGoNewGroup
func rondoGoNewGroup(s *C.scratch, group C.rondo_group, name *C.char, members C.rondo_ids, waitMS C.int64_t, result *C.rondo_result) C.rondo_status {
	return serveGroup(s, group, waitMS, result, func(m *member, limit time.Time) reply {
		text, badName := nameOf(name)
		list, badList := listOf("members", members.ids, members.count)
		if err := cmp.Or(badName, badList); err != nil {
			return failure(collective.Invalid(fmt.Errorf("rondo: NewGroup: %w", err)))
		}
		ids := make([]int, len(list))
		for i, id := range list {
			ids[i] = int(id)
		}
		return inGoroutine(nil, func(ctx context.Context) reply {
			child, err := m.group.NewGroup(ctx, text, ids, collective.Options{})
			return reply{group: m.register(child), err: err}
		}).wait(limit)
	})
}

// register returns the number of another group of the same worker, or 0 for nil.
func (m *member) register(child *collective.Group) uint64 {
	if child == nil {
		return 0
	}
	return groups.add(&member{m.worker, child})
}
