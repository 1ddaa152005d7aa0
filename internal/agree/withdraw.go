package agree

import "slices"

// Withdraw leaves the job without failing the calls that are open. The others redo
// them without this replica, whose shell ends them with [Ledger.Abandon] once it is out.
//
// It takes up to two view changes. The first settles the calls that have started: each
// either stands, and returns here as it does elsewhere, or is not started here again. The
// second lets the replica go. So no call that it abandons has its input in the result.
func (l *Ledger) Withdraw() {
	l.leaving = true
	l.withdrawn = true
	l.upset = true
	for _, g := range l.Logs() {
		if g.anyStarted() {
			g.spoil()
		}
	}
}

// mayLeave reports whether the next view can do without this replica.
func (l *Ledger) mayLeave() bool {
	if l.withdrawn {
		// † A call that has started may yet stand, and must then return here too.
		return !slices.ContainsFunc(l.Logs(), (*Log).anyStarted)
	}
	return l.leaving && !anyOpen(l.Logs())
}

func (g *Log) anyStarted() bool {
	return slices.ContainsFunc(g.window(), func(c *Entry) bool { return c.team != nil })
}
