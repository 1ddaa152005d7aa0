package agree

import "time"

// Answers that come, but late, are a sign of busy hosts. A large view then asks
// less and waits longer before it spreads a doubt, since each doubt costs a
// message from every worker, and those would make the answers later still.
// Eviction and the lease do not depend on this.

// noteDelay folds the time that an answer took into a moving average.
func (m *Machine) noteDelay(delay time.Duration) { m.delay += (delay - m.delay) / 4 }

// lag is how long an answer may take without being news.
func (m *Machine) lag() time.Duration {
	if len(m.members()) <= smallView {
		return 0
	}
	return min(3*m.delay, m.Timeout*3/4)
}

// overdue is how long a worker may go unreached before it counts as missing.
func (m *Machine) overdue() time.Duration { return max(m.Timeout/5, m.lag()) }
