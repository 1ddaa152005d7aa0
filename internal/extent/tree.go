package extent

import (
	"cmp"
	"math/rand/v2"
)

// node is an interval tree, kept balanced as a treap: it is a search tree by
// start, and a heap by a random priority. A nil node is the empty tree.
type node struct {
	Extent
	holder *Claim
	// serial tells apart nodes with the same start.
	serial   uint64
	priority uint32
	// furthest is the greatest End in this tree.
	furthest    uintptr
	left, right *node
}

func newNode(e Extent, holder *Claim, serial uint64) *node {
	return &node{Extent: e, holder: holder, serial: serial, priority: rand.Uint32(), furthest: e.End}
}

func (n *node) before(other *node) bool {
	return cmp.Or(cmp.Compare(n.Start, other.Start), cmp.Compare(n.serial, other.serial)) < 0
}

func (n *node) reach() uintptr {
	if n == nil {
		return 0
	}
	return n.furthest
}

// updated returns n, after a change to its children.
func (n *node) updated() *node {
	n.furthest = max(n.End, n.left.reach(), n.right.reach())
	return n
}

// find returns a node that overlaps e, or nil.
func (n *node) find(e Extent) *node {
	for n != nil && !n.Overlaps(e) {
		// If something on the left reaches e and yet misses it, that begins after e
		// ends, and so does everything on the right.
		if n.left.reach() > e.Start {
			n = n.left
		} else {
			n = n.right
		}
	}
	return n
}

// with returns the tree with one more node.
func (n *node) with(added *node) *node {
	switch {
	case n == nil:
		return added
	case added.priority > n.priority:
		added.left, added.right = n.split(added)
		return added.updated()
	case added.before(n):
		n.left = n.left.with(added)
	default:
		n.right = n.right.with(added)
	}
	return n.updated()
}

// without returns the tree less a node that is in it.
func (n *node) without(removed *node) *node {
	switch {
	case n == removed:
		return join(n.left, n.right)
	case removed.before(n):
		n.left = n.left.without(removed)
	default:
		n.right = n.right.without(removed)
	}
	return n.updated()
}

// split divides the tree into the nodes before a given one and those after it.
func (n *node) split(at *node) (low, high *node) {
	switch {
	case n == nil:
		return nil, nil
	case n.before(at):
		n.right, high = n.right.split(at)
		return n.updated(), high
	default:
		low, n.left = n.left.split(at)
		return low, n.updated()
	}
}

// join is the reverse of split.
func join(low, high *node) *node {
	switch {
	case low == nil || high == nil:
		return cmp.Or(low, high)
	case low.priority > high.priority:
		low.right = join(low.right, high)
		return low.updated()
	default:
		high.left = join(low, high.left)
		return high.updated()
	}
}
