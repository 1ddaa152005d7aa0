package stamp

import (
	"testing"
	"time"
)

func TestAStampLiesBetweenTheTimesAroundIt(t *testing.T) {
	const slack = time.Millisecond
	for _, counts := range []bool{false, hasCounter()} {
		c := newClock(counts)
		time.Sleep(20 * slack) // Time itself is what is measured.
		before := time.Now()
		at := c.Now()
		after := time.Now()
		time.Sleep(20 * slack)
		if got := c.Scale().Time(at); got.Before(before.Add(-slack)) || got.After(after.Add(slack)) {
			t.Errorf("with the counter %v, a stamp made from %v to %v says %v", counts, before, after, got)
		}
	}
}

func BenchmarkNow(b *testing.B) {
	for name, c := range map[string]Clock{"cheapest": NewClock(), "portable": newClock(false)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				c.Now()
			}
		})
	}
}
