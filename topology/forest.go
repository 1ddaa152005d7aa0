package topology

import "slices"

// run is the positions lo to hi-1 in a list of ranks. The rank at lo leads it.
type run struct{ lo, hi int }

// forest is one rank's view of binomial trees that carry an entry for each rank. Neighbours stand side by side in its
// list of ranks and every subtree is a run of that list, so a subtree's entries travel as one message.
type forest struct {
	b      *builder
	order  []int
	own    run   // this rank's subtree
	parent int   // a rank, or none
	below  []run // the children's subtrees, the smallest first
	others []run // the other trees, if this rank leads one; the first tree is the root's
	held   run   // the entries that this rank has slots for
}

// newForest makes one tree for each zone, or else one for all ranks.
func newForest(b *builder, root int, byZone bool) *forest {
	f := &forest{b: b, order: nearestFirst(b.places, root), parent: none}
	me := slices.Index(f.order, b.rank)
	var tree run
	for lo, hi := 0, 1; hi <= b.ranks; hi++ {
		if hi < b.ranks && (!byZone || b.places[f.order[hi]].zone == b.places[f.order[lo]].zone) {
			continue
		}
		if lo <= me && me < hi {
			tree = run{lo, hi}
		} else {
			f.others = append(f.others, run{lo, hi})
		}
		lo = hi
	}
	f.own = tree
	if position := me - tree.lo; position > 0 {
		size := position & -position
		f.own = run{me, min(me+size, tree.hi)}
		f.parent = f.order[me-size]
		f.others = nil
	}
	for d := 1; me+d < f.own.hi; d *= 2 {
		f.below = append(f.below, run{me + d, min(me+2*d, f.own.hi)})
	}
	return f
}

// newRootedTree hangs the other trees of a forest from the root, and gives this rank slots for its subtree.
func newRootedTree(b *builder, byZone bool) *forest {
	f := newForest(b, b.spec.Root, byZone)
	switch {
	case b.rank == b.spec.Root:
		f.below = append(f.below, f.others...)
		f.own.hi = b.ranks
	case f.parent == none:
		f.parent = b.spec.Root
	}
	f.hold(f.own)
	return f
}

func (f *forest) hold(entries run) Ref {
	f.held = entries
	return f.b.relay(f.order[entries.lo:entries.hi])
}

func (f *forest) slots(r run) Ref {
	return Ref{Buffer: Relay, Lo: r.lo - f.held.lo, Hi: r.hi - f.held.lo}
}

func (f *forest) leader(r run) int { return f.order[r.lo] }

// gather brings every rank's input to the leader of its tree.
func (f *forest) gather() {
	f.b.copy(f.slots(f.own).part(0), f.b.input(0))
	for _, child := range f.below {
		f.b.receiveSlots(f.leader(child), f.slots(child))
	}
	if f.parent != none {
		f.b.sendSlots(f.parent, f.slots(f.own))
	}
}

// scatter brings the entries that a tree's leader has to their ranks' outputs.
func (f *forest) scatter() {
	if f.parent != none {
		f.b.receiveSlots(f.parent, f.slots(f.own))
	}
	for _, child := range slices.Backward(f.below) {
		f.b.sendSlots(f.leader(child), f.slots(child))
	}
	f.b.copy(f.b.output(0), f.slots(f.own).part(0))
}

func treeGather(b *builder)     { gatherToRoot(b, false) }
func leadersGather(b *builder)  { gatherToRoot(b, true) }
func treeScatter(b *builder)    { scatterFromRoot(b, false) }
func leadersScatter(b *builder) { scatterFromRoot(b, true) }

func gatherToRoot(b *builder, byZone bool) {
	f := newRootedTree(b, byZone)
	f.gather()
	if b.rank == b.spec.Root {
		b.unpack(f.slots(f.own))
	}
}

func scatterFromRoot(b *builder, byZone bool) {
	f := newRootedTree(b, byZone)
	if b.rank == b.spec.Root {
		b.pack(f.slots(f.own))
	}
	f.scatter()
}

// treeOfEntriesShape bundles no more entries than the largest block fills a chunk with. Half the ranks of a tree send
// only their own entry, so blocks must be as large as they can.
func treeOfEntriesShape(c *census) shape {
	const chunksInBlock = maxBlock / defaultChunk
	s := doublingShape(c)
	s.widest = min(s.widest, max(c.ranks/chunksInBlock, usualBlock/minPiece))
	return s
}

// zoneShape suits messages of up to a zone's entries.
func zoneShape(c *census) shape { return relayed(c.ranks, c.ranksPerZone) }

// everyEntryShape suits a forest whose trees pass on the entries of all ranks.
func everyEntryShape(c *census) shape {
	if c.ranksPerZone == 1 {
		return zoneShape(c)
	}
	return relayed(c.ranks, c.ranks)
}

// leadersAllGather sends each entry into each other zone once, and all of them at the same time.
func leadersAllGather(b *builder) {
	f := newForest(b, 0, true)
	all := f.hold(run{0, b.ranks})
	f.gather()
	for _, zone := range f.others {
		b.sendSlots(f.leader(zone), f.slots(f.own))
	}
	for _, zone := range f.others {
		b.receiveSlots(f.leader(zone), f.slots(zone))
	}
	if f.parent != none {
		b.receiveSlots(f.parent, all)
	}
	for _, child := range slices.Backward(f.below) {
		b.sendSlots(f.leader(child), all)
	}
	b.unpack(all)
}

// leadersReduceScatter is [leadersAllGather] run backwards, so only what a whole zone has combined leaves it.
func leadersReduceScatter(b *builder) {
	f := newForest(b, 0, true)
	all := f.hold(run{0, b.ranks})
	b.pack(all)
	for _, child := range f.below {
		b.absorbSlots(f.leader(child), all)
	}
	if f.parent != none {
		b.sendSlots(f.parent, all)
	}
	for _, zone := range f.others {
		b.sendSlots(f.leader(zone), f.slots(zone))
	}
	for _, zone := range f.others {
		b.absorbSlots(f.leader(zone), f.slots(f.own))
	}
	f.scatter()
}
