package agree

import "time"

// Answers that come, but late, are a sign of busy hosts or a slow network. Waits
// that serve only progress grow with the delay. The lease, and the silence that
// allows an eviction, do not.

// noteDelay records the time that a worker's answer took, and folds it into a moving average.
func (d *detector) noteDelay(from *peer, delay time.Duration) {
	d.of(from).delay = delay
	d.delay += (min(delay, d.Timeout) - d.delay) / 4
}

// slack is how long an answer may take without being news.
func (d *detector) slack() time.Duration { return d.slackFor(d.delay) }

// longestSlack is that of the member that is slowest to answer, which sets the pace of a view change.
// The average hides one busy worker among prompt ones.
func (d *detector) longestSlack() time.Duration { return d.slackFor(max(d.delay, d.slowest)) }

func (d *detector) slackFor(delay time.Duration) time.Duration { return min(3*delay, d.maxSlack()) }

func (d *detector) maxSlack() time.Duration { return d.Timeout * 3 / 4 }

// fresh reports whether word that a worker answered at some time still stands.
func (d *detector) fresh(at time.Duration) bool { return d.now-at < d.Timeout/4+d.slack() }

// lag is the slack by which a large view asks less, and waits longer before it
// spreads a doubt. Each doubt costs a message from every worker, and those would
// make the answers later still.
func (d *detector) lag() time.Duration {
	if !d.large() {
		return 0
	}
	return d.slack()
}

// overdue is how long a worker may go unreached before it counts as missing.
func (d *detector) overdue() time.Duration { return max(d.Timeout/5, d.lag()) }
