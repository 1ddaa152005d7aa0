package agree

import (
	"fmt"
	"slices"

	pb "github.com/rondo-go/rondo/messages"
)

// tombstones is how many closed groups are remembered, so that their late
// chunks are not kept for a group that is yet to be made.
const tombstones = 256

// Ledger is one replica's record of its groups and their calls.
type Ledger struct {
	self   uint32
	epoch  uint64
	groups []*Log // oldest first
	byID   map[uint64]*Log
	gone   []uint64

	paused    bool
	upset     bool
	leaving   bool
	completed uint64
}

// NewLedger returns the ledger of a replica. Its first input is the decision
// that gave the replica its ID.
func NewLedger(replica uint32) *Ledger {
	return &Ledger{self: replica, byID: map[uint64]*Log{}}
}

// Epoch is that of the last decision installed.
func (l *Ledger) Epoch() uint64 { return l.epoch }

// Upset reports whether the ledger needs a view change to go on.
func (l *Ledger) Upset() bool { return l.upset }

// Completed counts the world group's calls that ran to their end.
func (l *Ledger) Completed() uint64 { return l.completed }

// Log returns the record of a group, or nil.
func (l *Ledger) Log(id uint64) *Log { return l.byID[id] }

// Logs returns every record. The caller must not change the slice.
func (l *Ledger) Logs() []*Log { return l.groups }

func (l *Ledger) team(group, epoch uint64, members []uint32) *Team {
	return &Team{Group: group, Epoch: epoch, Members: members, Rank: slices.Index(members, l.self)}
}

func (l *Ledger) add(team *Team, parent uint64) *Log {
	g := &Log{ledger: l, parent: parent, team: team, last: team}
	l.groups, l.byID[team.Group] = append(l.groups, g), g
	return g
}

// Open makes a group, once, and returns it with its first team. All members
// must give the same arguments, so these come from the result of a call; the
// epoch is that result's. The ID must depend on that epoch, because a replica
// that is lost may have had another result and made its group known. A group
// with a parent loses whoever leaves the parent.
func (l *Ledger) Open(id, parent, epoch uint64, members []uint32) (*Log, *Team) {
	first := l.team(id, epoch, members)
	g := l.byID[id] // A verdict may have come first.
	if g == nil {
		g = l.add(first, parent)
	}
	g.last = first
	l.review(g)
	return g, first
}

// Begin gives a call the next number of its group.
func (l *Ledger) Begin(g *Log, c *Entry) {
	c.group, c.number = g, g.Begun()
	g.open = append(g.open, c)
	if g.hasFailed(c.number) {
		g.releaseCancelled(c)
	} else if c.Objection != nil {
		g.spoil()
	}
	g.advance()
}

// Computed reports that Work.Start has the result.
func (l *Ledger) Computed(c *Entry) {
	c.computed = true
	c.group.advance()
}

// Confirmed reports that Work.Confirm has ended.
func (l *Ledger) Confirmed(c *Entry) {
	g := c.group
	c.final, g.common = true, max(g.common, c.number+1)
	c.MinSurvivors = 0 // The round itself was word from every member.
	if !l.paused {
		g.count()
	}
	g.advance()
}

// Object asks that a call fail. It may succeed all the same.
func (l *Ledger) Object(c *Entry, failure *pb.Failure) {
	if !c.Judged() && c.Objection == nil {
		c.Objection = failure
		c.group.spoil()
	}
}

// Spoil reports that a group's calls cannot finish in its present epoch.
func (l *Ledger) Spoil(g *Log) { g.spoil() }

// Inquire compares another member's call with this replica's, and reports
// whether this replica has begun it.
func (l *Ledger) Inquire(group, number, signature uint64) (begun bool) {
	g := l.byID[group]
	if g == nil {
		return false
	}
	if c := g.call(number); c != nil && c.team != nil && c.Signature != signature {
		g.spoil()
	}
	return number < g.Begun()
}

// Stale reports whether no call will ever need a chunk with this heading.
func (l *Ledger) Stale(group, epoch, number uint64) bool {
	if g := l.byID[group]; g != nil {
		return epoch < g.team.Epoch || number < g.returned
	}
	return slices.Contains(l.gone, group)
}

// Close leaves a group, at the next view change. Calls that are still open, in
// it or in the groups under it, fail first.
func (l *Ledger) Close(g *Log) {
	g.closing = true
	for _, other := range l.groups {
		if other == g || other.parent == g.team.Group {
			l.objectToAll(other)
		}
	}
	l.upset = true
}

// Leave leaves the job in the same way.
func (l *Ledger) Leave() {
	l.leaving = true
	for _, g := range l.groups {
		l.objectToAll(g)
	}
	l.upset = true
}

func (l *Ledger) objectToAll(g *Log) {
	for _, c := range g.open {
		l.Object(c, &pb.Failure{Replica: l.self, Text: fmt.Sprintf(
			"replica %d left while its call was open; wait for every call before closing", l.self)})
	}
}

// Abandon ends every open call with its input restored, for a replica that is
// lost, and returns them. The ledger takes no input afterwards.
func (l *Ledger) Abandon() []*Entry {
	var calls []*Entry
	for _, g := range l.groups {
		for _, c := range slices.Backward(g.open) {
			if !c.returned {
				c.abandon()
				c.returned = true
				calls = append(calls, c)
			}
		}
		g.open = nil
	}
	return calls
}

// review asks for a view change if a group needs one.
func (l *Ledger) review(g *Log) {
	bound := l.byID[World].team.Members
	if parent := l.byID[g.parent]; parent != nil {
		bound = parent.team.Members
	}
	if g.team.Group != World && slices.ContainsFunc(g.team.Members, func(id uint32) bool { return !slices.Contains(bound, id) }) {
		g.spoil()
	}
	if slices.ContainsFunc(g.open, func(c *Entry) bool { return c.Objection != nil && !c.Judged() }) {
		g.spoil()
	}
	l.upset = l.upset || g.spoiled || g.closing
}
