package agree

import "time"

// calmTicks is how many intervals a calm machine lets pass between two ticks.
const calmTicks = 5

// TickInterval is how often a Machine that waits for anything needs a tick.
// Ticks also repeat lost messages and find mismatches, which a long timeout must
// not slow down.
func (c Config) TickInterval() time.Duration { return min(c.Timeout/50, 100*time.Millisecond) }

// NextTick is when [Machine.Tick] is due. Any input may change it.
func (m *Machine) NextTick() time.Duration {
	if m.calm() {
		return min(m.nextPing, m.lastTick+calmTicks*m.TickInterval())
	}
	return m.counted + m.TickInterval()
}

// calm reports whether this worker is timing nothing but its next pings.
func (m *Machine) calm() bool {
	return m.isMember() && !m.change.wanted && !m.spread.active && len(m.joiners) == 0 && (m.leased() || !m.watchingAll()) &&
		len(m.inquest.suspects) == 0 && !m.anyMember(func(p *peer) bool { return p.asked })
}

// Tick lets time pass.
func (m *Machine) Tick(now time.Duration) {
	m.input(now, func() {
		// Time during which this worker did not run is nobody else's silence.
		ran := min(now-m.counted, 2*m.TickInterval())
		m.lastTick, m.counted = now, now
		beat := now >= m.nextPing
		if beat {
			m.nextPing = now + m.Timeout/10
		}
		if m.view == nil {
			m.tickStart(ran, beat)
			return
		}
		m.tickSpread(ran)
		if m.isMember() {
			m.tickJoiners()
			m.tickInquest()
			m.tickChange(ran)
			m.tickPeers(ran, beat)
			m.tickLease(ran)
		}
	})
}
