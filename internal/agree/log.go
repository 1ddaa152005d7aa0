package agree

import (
	"slices"

	pb "github.com/rondo-go/rondo/messages"
)

const (
	// World is the ID of the group of all replicas.
	World = 1
	// Window is how many calls of one group can be under way at a replica.
	Window = 16
)

// Log is one replica's record of the calls of one group.
//
// Calls settle in order: returned <= held, and at most Window calls from
// returned on are under way. held passes over calls that have failed, even
// those that this replica has yet to begin.
type Log struct {
	ledger *Ledger
	parent uint64
	team   *Team
	last   *Team    // of the last call returned
	sorted []uint32 // the team's members, once has needs them

	open     []*Entry // begun and not returned, from number returned on
	returned uint64
	held     uint64
	common   uint64 // every member is known to hold the calls below this

	objected []uint64 // the open calls that have an objection, and perhaps no verdict

	kept   [Window]keptResult // by call number modulo Window
	failed map[uint64]failedCall
	died   []uint32 // members whose death no call has reported yet

	interrupts   *pb.Failure // the interruption that this replica asks for
	interruption *pb.Failure // the one in force, until this replica resumes
	missed       *missedCalls

	changed bool // it is in the ledger's list of that name
	spoiled bool
	broken  bool // it was spoiled from outside the ledger
	overdue bool // a call has become so since the last report
	closing bool
	closed  bool
}

type keptResult struct {
	valid  bool
	call   uint64
	result []byte
}

type failedCall struct {
	failure *pb.Failure
	team    *Team
}

// Team returns the group's present members.
func (g *Log) Team() *Team { return g.team }

// Oldest returns the first call that has not returned, or nil.
func (g *Log) Oldest() *Entry { return g.call(g.returned) }

// Closed reports whether this replica has left the group.
func (g *Log) Closed() bool { return g.closed }

// Begun counts the calls that the replica has begun in the group.
func (g *Log) Begun() uint64 { return g.returned + uint64(len(g.open)) }

func (g *Log) call(number uint64) *Entry {
	if number < g.returned || number >= g.Begun() {
		return nil
	}
	return g.open[number-g.returned]
}

func (g *Log) hasFailed(number uint64) bool {
	return len(g.failed) > 0 && g.failed[number].failure != nil
}

// window returns the calls that may be under way.
func (g *Log) window() []*Entry { return g.open[:min(len(g.open), Window)] }

func (g *Log) children() []*Log { return g.ledger.children[g.team.Group].all() }

// touch puts the group in the next report.
func (g *Log) touch() {
	if !g.changed {
		g.changed = true
		g.ledger.changed = append(g.ledger.changed, g)
	}
}

// advance holds, returns and starts whatever calls it can.
func (g *Log) advance() {
	// † The leader takes a group that is not reported to be as it was.
	g.touch()
	// † A report must stay true until the decision that rests on it is installed.
	if g.ledger.paused {
		return
	}
	for g.hold() {
		g.held++
	}
	// † Calls return in order, so a verdict can be a single number.
	for len(g.open) > 0 && g.returned < g.held && (g.open[0].final || g.hasFailed(g.returned)) {
		g.returnOldest()
	}
	// † The window is what bounds the results that must be kept.
	for _, c := range g.window() {
		if c.team == nil && c.Objection == nil && !c.final && !g.hasFailed(c.number) && g.mayStart() {
			g.start(c)
		}
	}
}

// hold takes up the next call's result, if it is there.
func (g *Log) hold() bool {
	if g.hasFailed(g.held) {
		return true
	}
	c := g.call(g.held)
	switch {
	case c == nil || !c.computed || g.behindDoubt(c):
		return false
	case c.Small:
		// † It returns at once, so whoever lacks the result may need it from here.
		k := &g.kept[c.number%Window]
		k.valid = true
		k.call = c.number
		k.result = c.Work.AppendResult(k.result[:0])
		c.final = true
		g.count()
	default:
		// † It is too large to keep, so it must not return before all hold it.
		c.Work.Confirm(c.team)
	}
	return true
}

// behindDoubt reports whether a death could undo an earlier call that would leave
// c standing. † A verdict redoes all calls from the first that is in doubt, so c
// must not be held yet: a member might return it, and then die.
func (g *Log) behindDoubt(c *Entry) bool {
	return slices.ContainsFunc(g.open[:c.number-g.returned], func(earlier *Entry) bool {
		return earlier.MinSurvivors > c.MinSurvivors && !earlier.final && !g.hasFailed(earlier.number)
	})
}

// count notes that a call was completed with no help from a view change.
func (g *Log) count() {
	if g.team.Group == World {
		g.ledger.completed++
	}
}

// mayStart reports whether this replica still wants the group's calls carried out.
func (g *Log) mayStart() bool {
	// † A call that a withdrawn replica started could count its input. † And one that
	// resumes must not end before the interruption that it is meant to follow.
	return !g.ledger.withdrawn && g.top().interrupts == nil
}

func (g *Log) start(c *Entry) {
	if c.Admits {
		g.spoil()
		return
	}
	c.team = g.team
	if c.Objection = c.Work.Start(g.team); c.Objection != nil {
		g.noteObjection(c)
	}
}

func (g *Log) noteObjection(c *Entry) {
	g.objected = append(g.objected, c.number)
	g.spoil()
}

func (g *Log) spoil() {
	g.spoiled = true
	g.ledger.upset = true
	g.touch()
}

// popOldest takes the first call off the list of open ones, in constant time.
func (g *Log) popOldest() *Entry {
	c := g.open[0]
	if len(g.open) <= Window {
		// Moving a few calls up keeps the list's memory, so that Begin need not allocate.
		g.open = slices.Delete(g.open, 0, 1)
	} else {
		g.open[0] = nil
		g.open = g.open[1:]
	}
	g.returned++
	return c
}

func (g *Log) returnOldest() {
	c := g.popOldest()
	var f failedCall
	if g.hasFailed(c.number) {
		f = g.failed[c.number]
	}
	g.conclude(c, f)
}

// conclude gives a call its outcome. It has succeeded if f is empty.
func (g *Log) conclude(c *Entry, f failedCall) {
	outcome := Outcome{Team: c.team}
	if f.failure != nil {
		if failure := g.outOfTurn(c, f.failure); failure != nil {
			c.finish(Outcome{Failure: failure})
			return
		}
		outcome = Outcome{Team: f.team, Failure: f.failure}
	}
	// An earlier call may have been redone after this one had failed.
	if outcome.Team.Epoch < g.last.Epoch {
		outcome.Team = g.last
	}
	if outcome.Team != g.last {
		outcome.Lost = g.takeLost(outcome.Team)
		g.last = outcome.Team
	}
	c.finish(outcome)
}
