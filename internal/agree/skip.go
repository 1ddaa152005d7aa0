package agree

// A receive from any member goes on to another call when its sender has made one fail. Neither method here changes what the
// ledger reports: a call that has failed still takes its number and returns in its turn, but with no work behind it.

// SkipFailed begins the group's next calls for as long as they are known to have failed.
func (l *Ledger) SkipFailed(g *Log) {
	for g.hasFailed(g.Begun()) {
		l.Begin(g, &Entry{returned: true})
	}
}

// Detach ends the ledger's use of an entry that has returned, so that it may be Reset and begun again. A cancelled call
// returns ahead of its turn, so it leaves an empty entry in its place.
func (c *Entry) Detach() {
	if g := c.group; g.call(c.number) == c {
		g.open[c.number-g.returned] = &Entry{group: g, number: c.number, returned: true}
	}
}
