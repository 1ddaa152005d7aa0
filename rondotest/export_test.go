package rondotest

import "time"

// WithGrace shortens the grace, since even a bubble's hour takes a second or two to simulate.
func (c *Cluster) WithGrace(d time.Duration) *Cluster {
	c.grace = d
	return c
}
