package parts

import (
	"slices"

	"github.com/rondo-go/rondo/internal/raw"
	"github.com/rondo-go/rondo/internal/shardtree"
	"github.com/rondo-go/rondo/parts/internal/snapshot"
)

// totals combines the parts' shares along the tree of rondo.ReduceShards. Each member combines the largest subtrees that it
// owns whole, and sends their values to all, at the front of the step's round. Every member then finishes the tree itself.
type totals[T any] struct {
	x       *exchange
	combine func(a, b T) T
	owners  []int
	shares  []T // By part.

	subtrees [][]shardtree.Range // By rank, from left to right. All are empty if there is nothing to combine.
	values   [][]T               // Likewise.
	next     []int               // By rank: the first subtree that read has not come to.
}

func newTotals[T any](x *exchange, owners []int, combine func(a, b T) T) *totals[T] {
	ranks := len(x.members)
	t := &totals[T]{
		x: x, combine: combine, owners: owners, shares: make([]T, len(owners)),
		subtrees: make([][]shardtree.Range, ranks), values: make([][]T, ranks), next: make([]int, ranks),
	}
	if combine != nil {
		t.divide(t.root())
	}
	return t
}

func (t *totals[T]) root() shardtree.Range { return shardtree.Range{Lo: 0, Hi: len(t.owners)} }

func (t *totals[T]) divide(node shardtree.Range) {
	owner := t.owners[node.Lo]
	if slices.ContainsFunc(t.owners[node.Lo:node.Hi], func(other int) bool { return other != owner }) {
		left, right := node.Split()
		t.divide(left)
		t.divide(right)
		return
	}
	var zero T
	t.subtrees[owner] = append(t.subtrees[owner], node)
	t.values[owner] = append(t.values[owner], zero)
}

// size returns the number of bytes that a rank sends.
func (t *totals[T]) size(rank int) int { return len(t.values[rank]) * snapshot.Size[T]() }

// reserve leaves room for write in a round that has just been opened.
func (t *totals[T]) reserve() {
	for rank := range t.x.out {
		t.x.out[rank] = append(t.x.out[rank], make([]byte, t.size(t.x.rank))...)
	}
}

func (t *totals[T]) write() {
	own := t.values[t.x.rank]
	for i, node := range t.subtrees[t.x.rank] {
		own[i] = t.fromShares(node)
	}
	for _, entry := range t.x.out {
		copy(entry[headerSize:], raw.Records(own))
	}
}

func (t *totals[T]) fromShares(node shardtree.Range) T {
	if node.Hi-node.Lo == 1 {
		return t.shares[node.Lo]
	}
	left, right := node.Split()
	return t.combine(t.fromShares(left), t.fromShares(right))
}

// read returns the total after a round.
func (t *totals[T]) read() (total T) {
	if t.combine == nil {
		return total
	}
	for rank, values := range t.values {
		copy(raw.Records(values), t.x.body(rank))
	}
	clear(t.next)
	return t.fromSubtrees(t.root())
}

func (t *totals[T]) fromSubtrees(node shardtree.Range) T {
	owner := t.owners[node.Lo]
	if i := t.next[owner]; t.subtrees[owner][i] == node {
		t.next[owner]++
		return t.values[owner][i]
	}
	left, right := node.Split()
	return t.combine(t.fromSubtrees(left), t.fromSubtrees(right))
}
