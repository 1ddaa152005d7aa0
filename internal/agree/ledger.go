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
//
// A view change looks only at the groups in changed. So whatever alters a Log,
// or could while the ledger is paused, must call its touch.
type Ledger struct {
	self     uint32
	epoch    uint64
	groups   logList
	byID     map[uint64]*Log
	children map[uint64]*logList // by the ID of their parent
	gone     []uint64            // the latest groups that were closed

	changed   []*Log         // since the last report
	dropped   []uint64       // the groups closed since then
	evictions []*pb.Eviction // asked for since then

	paused    bool
	upset     bool
	leaving   bool
	withdrawn bool // it is leaving, and starts no call meanwhile
	completed uint64
}

// NewLedger returns the ledger of a replica. Its first input is the decision
// that gave the replica its ID.
func NewLedger(replica uint32) *Ledger {
	return &Ledger{self: replica, byID: map[uint64]*Log{}, children: map[uint64]*logList{}}
}

// Epoch is that of the last decision installed.
func (l *Ledger) Epoch() uint64 { return l.epoch }

// Upset reports whether the ledger needs a view change to go on.
func (l *Ledger) Upset() bool { return l.upset }

// Paused reports whether the ledger waits for a decision.
func (l *Ledger) Paused() bool { return l.paused }

// Completed counts the world group's calls that ran to their end.
func (l *Ledger) Completed() uint64 { return l.completed }

// Log returns the record of a group, or nil.
func (l *Ledger) Log(id uint64) *Log { return l.byID[id] }

// Logs returns every record, oldest first. The caller must not change the slice.
func (l *Ledger) Logs() []*Log { return l.groups.all() }

func (l *Ledger) add(team *Team, parent uint64) *Log {
	g := &Log{ledger: l, parent: parent, team: team, last: team}
	l.groups.add(g)
	l.byID[team.Group] = g
	if parent != 0 {
		if l.children[parent] == nil {
			l.children[parent] = &logList{}
		}
		l.children[parent].add(g)
	}
	g.touch()
	return g
}

// drop forgets a group that this replica has left, with all under it.
func (l *Ledger) drop(g *Log) {
	if g.closed {
		return
	}
	id := g.team.Group
	g.closed = true
	delete(l.byID, id)
	l.groups.noteClosed()
	l.children[g.parent].noteClosed()
	l.gone = append(l.gone[max(0, len(l.gone)-tombstones+1):], id)
	l.dropped = append(l.dropped, id)
	children := g.children()
	delete(l.children, id)
	for _, child := range children {
		l.drop(child)
	}
}

// Open makes a group, once, and returns it with its first team. All members
// must give the same arguments, so these come from the result of a call; the
// epoch is that result's. The ID must depend on that epoch, because a replica
// that is lost may have had another result and made its group known. A group
// with a parent loses whoever leaves the parent.
func (l *Ledger) Open(id, parent, epoch uint64, members []uint32) (*Log, *Team) {
	first := &Team{Group: id, Epoch: epoch, Members: members, Rank: rankIn(id, members, l.self)}
	g := l.byID[id] // A verdict may have come first.
	if g == nil {
		g = l.add(first, parent)
	}
	g.last = first
	g.checkMembers()
	return g, first
}

// Begin gives a call the next number of its group. While the group is interrupted,
// the call fails at once and the number stays free.
func (l *Ledger) Begin(g *Log, c *Entry) {
	c.group = g
	c.number = g.Begun()
	if c.Resumes {
		g.resume()
	}
	// † Members learn of an interruption after different numbers of calls.
	if failure := g.Interruption(); failure != nil && !c.returned {
		g.turnAway(c, failure)
		return
	}
	g.open = append(g.open, c)
	if g.hasFailed(c.number) {
		g.releaseCancelled(c)
	} else if c.Objection != nil {
		g.noteObjection(c)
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
	g.common = max(g.common, c.number+1)
	c.final = true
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
		c.group.noteObjection(c)
	}
}

// Spoil reports that a group's calls cannot finish in its present epoch, since their data did not get through.
func (l *Ledger) Spoil(g *Log) {
	g.broken = true
	g.spoil()
}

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
	g.touch()
	l.objectToAll(g)
	for _, child := range g.children() {
		l.objectToAll(child)
	}
	l.upset = true
}

// Leave leaves the job in the same way.
func (l *Ledger) Leave() {
	l.leaving = true
	for _, g := range l.Logs() {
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
	for _, g := range l.Logs() {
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
