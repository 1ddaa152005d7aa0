package topology

// maxDirect is the most workers, or zones, that [Choose] lets a rank open links to when a schedule with few peers would
// do. Each link costs a handshake and buffers, which no single call's estimate shows.
const maxDirect = 32

// maxTopRing is the most hosts, or zones, that a [hierarchy] joins by a ring or a chain.
const maxTopRing = 16

// census is a layout, counted.
type census struct {
	places                       []place
	ranks, workers, hosts, zones int
	// The most of each.
	ranksPerWorker, workersPerHost, ranksPerHost, ranksPerZone int
	// fewestReplicas is the number of ranks in the smallest worker.
	fewestReplicas int
}

func newCensus(layout Layout, ranks int) *census {
	c := &census{places: layout.places(ranks), ranks: ranks, fewestReplicas: ranks}
	led := make([]struct{ workerRanks, hostRanks, hostWorkers, zoneRanks int32 }, ranks)
	for r, p := range c.places {
		led[p.worker].workerRanks++
		led[p.host].hostRanks++
		led[p.zone].zoneRanks++
		if p.worker == r {
			led[p.host].hostWorkers++
		}
	}
	for _, l := range led {
		if l.workerRanks == 0 {
			continue
		}
		c.workers++
		c.hosts += min(int(l.hostRanks), 1)
		c.zones += min(int(l.zoneRanks), 1)
		c.fewestReplicas = min(c.fewestReplicas, int(l.workerRanks))
		c.ranksPerWorker = max(c.ranksPerWorker, int(l.workerRanks))
		c.workersPerHost = max(c.workersPerHost, int(l.hostWorkers))
		c.ranksPerHost = max(c.ranksPerHost, int(l.hostRanks))
		c.ranksPerZone = max(c.ranksPerZone, int(l.zoneRanks))
	}
	return c
}

// top returns the size of a [hierarchy]'s top.
func (c *census) top() int {
	switch {
	case c.zones > 1:
		return c.zones
	case c.hosts > 1:
		return c.hosts
	default:
		return c.workers
	}
}

// flatTop reports whether the members of a [hierarchy]'s top send straight to each other. Between zones a further step
// costs far more than a further message.
func (c *census) flatTop() bool { return c.zones > 1 && c.zones <= maxDirect }

// longTop reports whether a [hierarchy]'s top has too many hosts for a ring, which would send a slice in crumbs, or for
// a chain, which would be slow to fill.
func (c *census) longTop() bool { return c.hosts > 1 && c.top() > maxTopRing }
