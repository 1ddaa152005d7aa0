package agree

import "time"

// Answers that come, but late, are a sign of busy hosts or a slow network. Waits
// that serve only progress grow with the delay. The lease, and the silence that
// allows an eviction, do not.

// noteDelay folds the time that an answer took into a moving average.
func (m *Machine) noteDelay(delay time.Duration) { m.delay += (min(delay, m.Timeout) - m.delay) / 4 }

// slack is how long an answer may take without being news.
func (m *Machine) slack() time.Duration { return min(3*m.delay, m.Timeout*3/4) }

// fresh reports whether word that a worker answered at some time still stands.
func (m *Machine) fresh(at time.Duration) bool { return m.now-at < m.Timeout/4+m.slack() }

// lag is the slack by which a large view asks less, and waits longer before it
// spreads a doubt. Each doubt costs a message from every worker, and those would
// make the answers later still.
func (m *Machine) lag() time.Duration {
	if len(m.members()) <= smallView {
		return 0
	}
	return m.slack()
}

// overdue is how long a worker may go unreached before it counts as missing.
func (m *Machine) overdue() time.Duration { return max(m.Timeout/5, m.lag()) }
