package topology

import "slices"

// none is the parent of a root.
const none = -1

// node is one rank's place in a tree of ranks.
type node struct {
	parent   int
	children []int // in the order in which they are combined
}

// binomial places this rank in a binomial tree over a team, rooted at the given
// position. Every subtree is a run of positions, so the tree keeps their order
// for any root: each half of a run is led by the run's leader if it is in that
// half, and otherwise by the half's first position.
func binomial(t team, root int) node {
	n := node{parent: none}
	for lo, hi, leader := 0, t.size, root; hi-lo > 1; {
		mid := lo + floorPowerOfTwo(hi-lo-1)
		other := mid
		if leader >= mid {
			other = lo
		}
		switch t.me {
		case leader:
			n.children = append(n.children, t.rank(other))
		case other:
			n.parent = t.rank(leader)
		}
		if (t.me < mid) == (other < mid) {
			leader = other
		}
		if t.me < mid {
			hi = mid
		} else {
			lo = mid
		}
	}
	slices.Reverse(n.children)
	return n
}

// up combines src with the children's values in acc and sends the result to the
// parent. It returns where the result is, which for a leaf is src.
func (n node) up(b *builder, acc, src Ref) Ref {
	for _, child := range n.children {
		src = b.absorb(child, acc, src)
	}
	if n.parent != none {
		b.send(n.parent, src)
	}
	return src
}

// down passes the root's src to everybody else's dst, the largest subtree first.
func (n node) down(b *builder, dst, src Ref) {
	if n.parent != none {
		b.receive(n.parent, dst)
		src = dst
	}
	for _, child := range slices.Backward(n.children) {
		b.send(child, src)
	}
}

// share is like down, but fills the root's dst too.
func (n node) share(b *builder, dst, src Ref) {
	n.down(b, dst, src)
	if n.parent == none {
		b.copy(dst, src)
	}
}

func treeAllReduce(b *builder) {
	n, out := binomial(b.all, 0), b.output(0)
	n.share(b, out, n.up(b, out, b.input(0)))
}

func treeBroadcast(b *builder) {
	binomial(b.all, b.spec.Root).down(b, b.output(0), b.input(0))
}

func treeReduce(b *builder) { reduceUp(b, binomial(b.all, b.spec.Root)) }

func reduceUp(b *builder, tree node) {
	sum := tree.up(b, reduceAccumulator(b), b.input(0))
	if b.rank == b.spec.Root {
		b.copy(b.output(0), sum)
	}
}

// reduceAccumulator is where a [Reduce] combines: only the root has an output.
func reduceAccumulator(b *builder) Ref {
	if b.rank == b.spec.Root {
		return b.output(0)
	}
	return b.temporary()
}
