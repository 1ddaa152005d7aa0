package strategy

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/collective"
)

// PerWorker turns a function that runs once on each worker into one for
// [rondo.Run] or package rondotest. The worker's replicas are the strategy's
// devices. They leave together when fn returns nil, and are lost together
// otherwise. The result waits until every replica of the worker has called it.
func PerWorker(fn func(context.Context, *Strategy) error) func(context.Context, *rondo.Group) error {
	l := &lobby{meetings: map[*actors.Worker]*meeting{}}
	return func(ctx context.Context, g *rondo.Group) error {
		if fn == nil || g == nil {
			return errors.New("strategy: PerWorker needs a function to run, and the group that rondo.Run gives")
		}
		m, local := l.enter(g)
		// rondo.Run calls this for every replica, so the meeting always fills.
		m.attend(local, nil, func() error {
			groups, _ := argumentsOf[*rondo.Group](m)
			s, err := newStrategy(groups)
			if err != nil {
				return err
			}
			defer s.closeStreams()
			return fn(ctx, s)
		})
		return m.err
	}
}

// lobby brings the replicas of each worker together.
type lobby struct {
	mu       sync.Mutex
	meetings map[*actors.Worker]*meeting // those that are not full
}

func (l *lobby) enter(g *rondo.Group) (m *meeting, local int) {
	replica := collective.Of(g).Replica()
	host := replica.Worker()
	l.mu.Lock()
	defer l.mu.Unlock()
	if m = l.meetings[host]; m == nil {
		m = newMeeting(len(host.Replicas()))
		l.meetings[host] = m
	}
	local = slices.Index(host.Replicas(), replica)
	if arrive(m, local, g) {
		delete(l.meetings, host)
	}
	return m, local
}
