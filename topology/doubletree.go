package topology

import "slices"

func doubleTreeShape(c *census) shape { return shape{parts: 2, widest: 1, pipeline: treePipeline(c)} }

// treePipeline is how many blocks keep a double tree over the hosts busy. A rank
// holds a block open until it has come down to it as a leaf, and it queues at each hop.
func treePipeline(c *census) int { return 3 * ceilLog2(c.hosts) }

func doubleTreeAllReduce(b *builder) { doubleTreeExchange(b, b.all, b.input(0)) }

// doubleTreeExchange takes each of the two parts of src up and down a binary tree of
// its own. The second tree is the first shifted by one member, so every member is a
// leaf in at least one. A member sends as a leaf first and receives as a leaf
// last, so neither tree waits for the other.
func doubleTreeExchange(b *builder, t team, src Ref) {
	out := b.output(0).span(src.Lo, src.Hi)
	if t.size == 1 {
		b.copy(out, src)
		return
	}
	leafPart := t.me % 2
	leaf, inner := inOrder(t, leafPart), inOrder(t, 1-leafPart)
	leaf.up(b, out.part(leafPart), src.part(leafPart))
	acc := out.part(1 - leafPart)
	sum := inner.up(b, acc, src.part(1-leafPart))
	b.fence() // The results may then overwrite the input.
	inner.down(b, acc, sum)
	leaf.down(b, out.part(leafPart), src.part(leafPart))
}

// rootedHalf is a rank's place in the tree that carries one half of each block.
type rootedHalf struct {
	node
	part int
}

// rootedHalves hangs a double tree over the other members of a team from its first, which
// is a root to both. It returns this member's places in them, that as a leaf last.
func rootedHalves(t team) [2]rootedHalf {
	rest := team{members: t.members[1:], size: t.size - 1, me: t.me - 1}
	var places [2]rootedHalf
	for i := range places {
		h := &places[i]
		h.part = (max(rest.me, 0) + 1 + i) % 2
		switch {
		case t.size == 1:
			h.parent = none
		case t.me == 0:
			h.node = node{parent: none, children: []int{rest.rank(floorPowerOfTwo(rest.size) - 1 + h.part)}}
		default:
			if h.node = inOrder(rest, h.part); h.parent == none {
				h.parent = t.rank(0)
			}
		}
	}
	return places
}

// doubleTreeDown passes the input of a team's first member to the others' outputs. No member
// sends more than one buffer, as in a chain, and a block takes only log₂ n hops.
func doubleTreeDown(b *builder, t team) {
	for _, h := range rootedHalves(t) {
		h.down(b, b.output(0).part(h.part), b.input(0).part(h.part))
	}
}

func doubleTreeBroadcast(b *builder) { doubleTreeDown(b, b.nearestTo(b.spec.Root)) }

// doubleTreeReduce is [doubleTreeBroadcast] run backwards.
func doubleTreeReduce(b *builder) {
	places := rootedHalves(b.nearestTo(b.spec.Root))
	for _, h := range slices.Backward(places[:]) {
		sum := h.up(b, reduceAccumulator(b).part(h.part), b.input(0).part(h.part))
		if b.rank == b.spec.Root {
			b.copy(b.output(0).part(h.part), sum)
		}
	}
}

// inOrder places this rank in a binary search tree whose first key is at team
// position shift. Left subtrees are perfect, so the even keys are leaves.
func inOrder(t team, shift int) node {
	top := func(lo, hi int) int { return lo + floorPowerOfTwo(hi-lo) - 1 }
	n, key := node{parent: none}, t.wrap(t.me-shift)
	lo, hi := 0, t.size
	for at := top(lo, hi); at != key; at = top(lo, hi) {
		n.parent = t.rank(at + shift)
		if key < at {
			hi = at
		} else {
			lo = at + 1
		}
	}
	if key+1 < hi { // The right subtree is never the deeper, so it answers first.
		n.children = append(n.children, t.rank(top(key+1, hi)+shift))
	}
	if lo < key {
		n.children = append(n.children, t.rank(top(lo, key)+shift))
	}
	return n
}
