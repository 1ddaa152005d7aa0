package link

import (
	"time"

	"github.com/rondo-go/rondo/internal/kernel"
)

const (
	// minStreamed is the least that is worth timing, and sending past the cache.
	minStreamed = 16 << 10
	// One copy in trialEvery is made in the way that has been the worse.
	trialEvery = 32
)

// copier writes payloads into a ring in whichever of two ways is faster now.
//
// Ordinary stores win while the two ends share a cache. When they do not, each
// line must first be won back from the reader, and stores that pass the cache
// by are over twice as fast. Workers move between cores, and a virtual machine
// hides which share what, so the only way to know is to measure.
type copier struct {
	cached, streamed pace
	copies           uint
}

// pace is an estimate of nanoseconds per byte, or 0 before the first copy.
type pace float64

// add believes a fast copy at once, and slow ones by degrees: preemption, or the
// first touch of a page, can slow a copy twentyfold, but nothing hastens one.
func (p *pace) add(sample pace) {
	if *p == 0 || sample < *p {
		*p = sample
	}
	*p += (min(sample, 2**p) - *p) / 4
}

// streams favours ordinary stores, which also leave the reader less to do.
func (c *copier) streams() bool { return c.cached > 2*c.streamed }

func (c *copier) copy(dst, src []byte) {
	if len(src) < minStreamed {
		copy(dst, src)
		return
	}
	c.copies++
	began, used := time.Now(), &c.cached
	if c.streams() != (c.copies%trialEvery == 0) {
		kernel.Stream(dst[:len(src)], src)
		used = &c.streamed
	} else {
		copy(dst, src)
	}
	used.add(pace(time.Since(began)) / pace(len(src)))
}
