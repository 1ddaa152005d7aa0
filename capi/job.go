package main

// #include "bridge.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/collective"
	"github.com/rondo-go/rondo/internal/harness"
)

// A member is this process's place in one group.
type member struct {
	worker *rondo.Worker
	group  *collective.Group
}

//export rondoGoJoin
func rondoGoJoin(s *C.scratch, version C.int32_t, environment, settings **C.char, waitMS C.int64_t, result *C.rondo_result) C.rondo_status {
	return serveWait(s, waitMS, result, func(limit time.Time) reply {
		if version < 1 || version > C.RONDO_VERSION {
			return failure(collective.Invalid(fmt.Errorf("rondo: the program asks for version %d, and this library has %d: give RONDO_VERSION, or get a newer library", version, C.RONDO_VERSION)))
		}
		if result == nil {
			return failure(collective.Invalid(errors.New("rondo: result is NULL, so there is no place for the group: give one")))
		}
		variables, err := variablesOf(stringsOf(environment), stringsOf(settings))
		if err != nil {
			return failure(err)
		}
		return inGoroutine(nil, func(ctx context.Context) reply { return join(ctx, variables) }).wait(limit)
	})
}

func variablesOf(environment, settings []string) (map[string]string, error) {
	variables := map[string]string{}
	for _, entry := range environment {
		name, value, _ := strings.Cut(entry, "=")
		variables[name] = value
	}
	for i, entry := range settings {
		name, value, ok := strings.Cut(entry, "=")
		if !ok { // The error leaves the text out, since it may be a secret.
			return nil, collective.Invalid(fmt.Errorf("rondo: settings[%d] has no '=': write it as NAME=value", i))
		}
		variables[strings.ToUpper(strings.TrimSpace(name))] = value
	}
	return variables, nil
}

func join(ctx context.Context, variables map[string]string) reply {
	// ctx ends with the call. The worker's must not, or its errors would speak of a program that is shutting down.
	joining, giveUp := context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, giveUp)()
	worker, err := rondo.Join(harness.With(joining, harness.Hooks{Getenv: func(name string) string { return variables[name] }}))
	if err != nil {
		return failure(err)
	}
	return reply{group: groups.add(&member{worker, collective.Of(worker.Groups()[0])})}
}

//export rondoGoLeave
func rondoGoLeave(s *C.scratch, group C.rondo_group) C.rondo_status {
	return serve(s, nil, func() reply {
		m, err := findGroup(uint64(group))
		switch {
		case err != nil:
			return failure(err)
		case m.group == m.group.World():
			return failure(m.leaveJob())
		}
		groups.remove(uint64(group))
		return failure(m.group.Close())
	})
}

//export rondoGoFail
func rondoGoFail(s *C.scratch, group C.rondo_group) C.rondo_status {
	return serve(s, nil, func() reply {
		m, err := findGroup(uint64(group))
		if err == nil {
			m.worker.Groups()[0].Fail(nil)
			_ = m.leaveJob() // It can only say that this member has failed.
		}
		return failure(err)
	})
}

func (m *member) leaveJob() error {
	groups.remove(groups.matching(func(other *member) bool { return other.worker == m.worker })...)
	return m.worker.Close()
}
