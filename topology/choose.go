package topology

// Choose returns the algorithm for a call on buffers of the given size in bytes
// (one rank's share, where there is a buffer for each rank). It keeps
// spec.Algorithm if [Build] accepts it, and otherwise picks the cheapest by a
// cost model.
//
// The answer depends on the arguments alone, on any processor, so ranks that
// pass the same ones agree. For an invalid spec or layout, Build gives the error.
func Choose(spec Spec, layout Layout, bytes int64) Algorithm {
	if _, ok := spec.method(); ok || spec.validate(layout) != nil {
		return spec.Algorithm
	}
	m := newModel(layout, spec.Ranks, bytes)
	best := Auto
	least := never
	for _, candidate := range spec.candidates() {
		if time := m.price(candidate); time < least {
			best = candidate.algorithm
			least = time
		}
	}
	return best
}
