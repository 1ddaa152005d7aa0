package actors

import (
	"fmt"
	"slices"

	"github.com/rondo-go/rondo/internal/agree"
)

var errGroupClosed = fmt.Errorf("%w: this group was closed", agree.ErrClosed)

// group is what a replica actor keeps for one of its groups.
type group struct {
	owner  *replicaActor
	log    *agree.Log
	routes *Routes
	pairs  []uint64 // The groups of its transfers, which end with it.

	calling bool // It is in the replica's list of that name.
	closing bool
	closed  chan<- struct{} // Tells the first caller of Close.
}

// usable reports whether calls may be made in a group, which is nil if it has been closed.
func (g *group) usable() bool { return g != nil && !g.closing && !g.log.Closed() }

// routesFor returns nil if the members cannot be reached in this epoch.
func (g *group) routesFor(team *agree.Team) *Routes {
	if g.routes == nil || g.routes.Team != team {
		g.routes = newRoutes(team, g.owner.roster, &g.owner.w.Config)
	}
	return g.routes
}

func (r *replicaActor) open(first *agree.Team, parent uint64) *group {
	log, _ := r.ledger.Open(first.Group, parent, first.Epoch, first.Members)
	g := &group{owner: r, log: log}
	r.groups[first.Group] = g
	return g
}

// groupOf returns the group in which a task is made, or nil if that has been closed.
func (r *replicaActor) groupOf(t *Task) *group {
	if t.Parent == 0 {
		// A task that is used again stays in its group.
		if t.group != nil {
			return t.group
		}
		return r.groups[t.Team.Group]
	}
	parent := r.groups[t.Parent]
	if !parent.usable() {
		return nil
	}
	if pair := r.groups[t.Team.Group]; pair != nil {
		return pair
	}
	parent.pairs = append(parent.pairs, t.Team.Group)
	return r.open(t.Team, t.Parent)
}

func (r *replicaActor) close(msg closeGroup) {
	g := r.groups[msg.id]
	if g == nil || g.closing {
		close(msg.closed)
		return
	}
	g.closing = true
	g.closed = msg.closed
	r.closing = append(r.closing, g)
	r.ledger.Close(g.log)
	r.matchSoon()
}

// forgetClosed follows a decision, which may have let the replica leave some groups.
func (r *replicaActor) forgetClosed() {
	r.closing = slices.DeleteFunc(r.closing, func(g *group) bool {
		if !g.log.Closed() {
			return false
		}
		delete(r.groups, g.log.Team().Group)
		for _, pair := range g.pairs {
			delete(r.groups, pair)
		}
		close(g.closed)
		return true
	})
}
