package reducers

import (
	"slices"

	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/internal/pool"
	"github.com/rondo-go/rondo/topology"
)

// An entry is outsized if it is longer than minOutsized, and than outsized times the mean.
const (
	outsized    = 8
	minOutsized = 64 << 10
)

// Fits reports whether a schedule's messages fit in frames. One that bundles entries sends at least a unit of each.
func (p *Plan) Fits(schedule *topology.Schedule) bool {
	return schedule.Widest <= schedule.Parts || p.Unit <= link.MaxPayload/schedule.Widest
}

// Suits reports whether a schedule makes good use of its messages. One that bundles entries takes a little of each at a
// time, and so would send an outsized one in crumbs.
func (p *Plan) Suits(schedule *topology.Schedule) bool {
	if schedule.Widest <= schedule.Parts {
		return true
	}
	total := 0
	for _, size := range p.Entries {
		total += size
	}
	longest := slices.Max(p.Entries)
	return longest <= minOutsized || longest/outsized <= total/len(p.Entries)
}

// relay is one block of the entries that a rank passes on, end to end.
type relay struct {
	bytes []byte
	edges []int // Where each slot begins, and where the last one ends.
}

func (l *relay) open(plan *Plan, index int, p *pool.Pool) {
	if len(plan.schedule.Slots) == 0 {
		return
	}
	l.edges = append(l.edges[:0], 0)
	end := 0
	for _, rank := range plan.schedule.Slots {
		end += min(max(plan.Entries[rank]-index*plan.blockSize, 0), plan.blockSize)
		l.edges = append(l.edges, end)
	}
	l.bytes = p.Get(end)
	if plan.Padded {
		clear(l.bytes) // What another call has left in the pool must not leave the worker.
	}
}

func (l *relay) span(ref *topology.Ref) []byte { return l.bytes[l.edges[ref.Lo]:l.edges[ref.Hi]] }

func (l *relay) release(p *pool.Pool) {
	if l.bytes != nil {
		p.Put(l.bytes)
		l.bytes = nil
	}
}
