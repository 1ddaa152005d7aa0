package agree

import "time"

// idleTicks is how many intervals an idle machine lets pass between two ticks.
const idleTicks = 5

// ticker is the Machine's record of its ticks.
type ticker struct {
	last          time.Duration
	counted       time.Duration // up to when time has been added to the waits under way
	nextHeartbeat time.Duration // when pings or knocks are next due
}

// TickInterval is how often a Machine that waits for anything needs a tick.
// Ticks also repeat lost messages and find mismatches, which a long timeout must
// not slow down. It may in a job of hundreds, whose ticks alone can keep a host busy.
func (c Config) TickInterval() time.Duration {
	hundreds := time.Duration(max(c.Self.GetFounders()/100, 1))
	return min(c.Timeout/50, hundreds*100*time.Millisecond)
}

// NextTick is when [Machine.Tick] is due. Any input may change it.
func (m *Machine) NextTick() time.Duration {
	if m.idle() {
		return min(m.ticker.nextHeartbeat, m.ticker.last+idleTicks*m.TickInterval())
	}
	return m.ticker.counted + m.TickInterval()
}

// idle reports whether this worker is timing nothing but its next pings.
func (m *Machine) idle() bool {
	return m.node.isMember() && m.change.idle() && m.spreader.idle() && m.joiners.idle() &&
		m.lease.idle() && m.inquest.idle() && m.detector.idle()
}

// Tick lets time pass.
func (m *Machine) Tick(now time.Duration) {
	m.input(now, func() {
		// Time during which this worker did not run is nobody else's silence.
		ran := min(now-m.ticker.counted, 2*m.TickInterval())
		m.ticker.last = now
		m.ticker.counted = now
		heartbeat := now >= m.ticker.nextHeartbeat
		if heartbeat {
			m.ticker.nextHeartbeat = now + m.Timeout/10
		}
		if m.node.view == nil {
			m.startup.tick(ran, heartbeat)
			return
		}
		m.spreader.tick(ran)
		if m.node.isMember() {
			m.joiners.tick()
			m.inquest.tick()
			m.change.tick(ran)
			m.countCalls()
			m.detector.tick(ran, heartbeat)
			m.lease.tick(ran)
		}
	})
}
