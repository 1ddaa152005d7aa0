// Package stamp notes moments cheaply enough to do so twice in every call.
//
// Go's clock takes a few percent of a small call each time that it is read. Where the processor has a counter that the kernel
// trusts, a stamp is that counter, and is turned into a time only if somebody asks.
package stamp

import "time"

// A Stamp is a moment, in units that only its [Clock] knows. None is 0.
type Stamp int64

// A Clock makes stamps. It is immutable.
type Clock struct {
	counts bool // It reads the processor's counter.
	born   moment
}

// A moment is a stamp and the time at which it was made.
type moment struct {
	stamp Stamp
	time  time.Time
}

// NewClock returns the cheapest clock that this machine has.
func NewClock() Clock { return newClock(hasCounter()) }

func newClock(counts bool) Clock {
	c := Clock{counts: counts, born: moment{time: time.Now()}}
	c.born = c.moment()
	return c
}

// Now returns a stamp of the present.
func (c *Clock) Now() Stamp {
	if c.counts {
		return Stamp(readCounter())
	}
	return Stamp(time.Since(c.born.time) + 1)
}

// moment takes the best of a few tries, since the goroutine may lose its core between reading the one clock and the other.
func (c *Clock) moment() (best moment) {
	if !c.counts {
		now := time.Now()
		return moment{Stamp(now.Sub(c.born.time) + 1), now}
	}
	var shortest Stamp
	for try := range 4 {
		before := c.Now()
		now := time.Now()
		if gap := c.Now() - before; try == 0 || gap < shortest {
			shortest = gap
			best = moment{before + gap/2, now}
		}
	}
	return best
}

// A Scale turns a clock's stamps into times. It counts back from the moment when it was made, so recent stamps agree with
// the wall clock even if that has been set meanwhile.
type Scale struct {
	made    moment
	perUnit float64 // Nanoseconds.
}

// Scale measures the clock's rate over its life so far.
func (c *Clock) Scale() Scale {
	s := Scale{made: c.moment(), perUnit: 1}
	if c.counts {
		s.perUnit = float64(s.made.time.Sub(c.born.time)) / float64(max(s.made.stamp-c.born.stamp, 1))
	}
	return s
}

// Time returns when a stamp was made.
func (s Scale) Time(at Stamp) time.Time {
	return s.made.time.Add(time.Duration(float64(at-s.made.stamp) * s.perUnit))
}

// Between returns the time from one stamp to another, and 0 if two cores have put them out of order.
func (s Scale) Between(from, to Stamp) time.Duration { return max(s.Time(to).Sub(s.Time(from)), 0) }
