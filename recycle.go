package rondo

// A loop of small calls reuses one call, since collecting them as garbage would
// cost more than making them.

// blankCall returns a zero call.
func (g *Group) blankCall() *call {
	if g != nil {
		if c := g.spare.Swap(nil); c != nil {
			return c
		}
	}
	return &call{}
}

// runAndRecycle is run for a maker that never looks at the call again, and has
// made no closure that does.
func (c *call) runAndRecycle() (Result, error) {
	result, err := c.run()
	if g := c.g; err == nil && c.Reset() {
		c.particulars = particulars{}
		g.spare.Store(c)
	}
	return result, err
}
