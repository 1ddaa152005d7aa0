package reducers

import (
	"slices"

	"github.com/rondo-go/rondo/topology"
)

// grants is a run's flow control. Block 0 may be sent at once; any other needs
// its receiver's grant, which comes only for blocks that the receiver has open.
// So what arrives can always be taken off its link, and is bounded.
type grants struct {
	received map[uint32]int // by replica: blocks below this may go there
	sources  []int          // the ranks that send to this one
	given    int            // the last grant made to them
	unsent   []int          // the sources that have yet to be sent it
}

// reset starts afresh for a schedule, in the memory that it has.
func (g *grants) reset(schedule *topology.Schedule) {
	if g.received == nil {
		g.received = map[uint32]int{}
	}
	clear(g.received)
	g.given, g.sources, g.unsent = 1, g.sources[:0], g.unsent[:0]
	for _, round := range schedule.Rounds {
		for i := range round {
			if round[i].Receives() {
				g.sources = append(g.sources, round[i].Peer)
			}
		}
	}
	slices.Sort(g.sources)
	g.sources = slices.Compact(g.sources)
}

func (g *grants) allows(replica uint32, block int) bool {
	return block == 0 || block < g.received[replica]
}

// grant tells the run's sources of room for more blocks, half a window at a time.
func (a *reducer) grant(r *Run) {
	g := &r.grants
	if limit := min(r.first+r.depth, r.blocks); limit > g.given && (limit == r.blocks || limit-g.given >= r.depth/2) {
		g.given, g.unsent = limit, append(g.unsent[:0], g.sources...)
	}
	g.unsent = slices.DeleteFunc(g.unsent, func(rank int) bool { return a.send(r, rank, grantSeq, g.given, nil) })
}
