package agree

// Calls returns the calls that were begun and have not returned, oldest first. The caller must not change the slice.
func (g *Log) Calls() []*Entry { return g.open }
