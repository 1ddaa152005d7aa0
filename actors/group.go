package actors

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rondo-go/rondo/internal/agree"
)

// Group is a replica's place in one group.
type Group struct {
	// First is the team that the group began with, at this replica.
	First *agree.Team

	replica *Replica
	record  *agree.Log
	team    *Team
	closing bool
	closed  chan struct{}
}

var errGroupClosed = fmt.Errorf("%w: this group was closed", agree.ErrClosed)

// Open makes a group, with the arguments of [agree.Ledger.Open].
func (r *Replica) Open(id, parent, epoch uint64, members []uint32) *Group {
	g := &Group{replica: r, First: &agree.Team{Group: id, Epoch: epoch, Members: members, Rank: slices.Index(members, r.id)}}
	r.ask(func() { g.record, _ = r.ledger.Open(id, parent, epoch, members) })
	return g
}

// Close leaves a group other than the world, and returns once the others no
// longer need this member.
func (g *Group) Close() error {
	r, closed := g.replica, make(chan struct{})
	r.ask(func() {
		if g.closing {
			close(closed)
			return
		}
		g.closing, g.closed = true, closed
		r.closing = append(r.closing, g)
		r.ledger.Close(g.record)
	})
	select {
	case <-closed:
		return nil
	case <-r.ctx.Done():
	}
	if err := context.Cause(r.ctx); !errors.Is(err, agree.ErrClosed) {
		return err
	}
	return nil
}

func (g *Group) finishClosing() bool {
	if g.record.Closed() {
		close(g.closed)
	}
	return g.record.Closed()
}

// teamFor returns nil if the members cannot be reached in this epoch.
func (g *Group) teamFor(members *agree.Team) *Team {
	if g.team == nil || g.team.Team != members {
		g.team = g.replica.w.newTeam(members)
	}
	return g.team
}
