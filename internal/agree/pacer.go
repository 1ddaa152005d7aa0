package agree

// pacer says at which ticks of a wait its messages are sent again, in case they were
// lost. The zero value begins a wait.
//
// A small view repeats at every tick. In a large one the answers to one round may take
// many ticks, and each further round would make them later still. So the pauses
// double, up to a fifth of the timeout.
type pacer struct {
	ticks int // since the wait began
	last  int // the tick of the latest repeat
}

// due counts a tick, and reports whether it is one at which to repeat.
func (p *pacer) due(n *node) bool {
	p.ticks++
	longest := int(n.Timeout / 5 / max(n.TickInterval(), 1))
	if n.manyPeers() && p.ticks-p.last < min(max(p.last, 2), longest) {
		return false
	}
	p.last = p.ticks
	return true
}
