package shardtree

import "slices"

// A Queue is shards in the order in which they are to be used.
type Queue []Range

// QueueOf puts a set's longest runs first. Whoever keeps the front of the queue and gives the rest away is then left
// with few runs, and so with few buffers to hold and to send.
func QueueOf(s Set) Queue {
	q := Queue(slices.Clone(s))
	slices.SortStableFunc(q, func(a, b Range) int { return b.Len() - a.Len() })
	return q
}

// Len returns the number of shards in a queue.
func (q Queue) Len() int { return Set(q).Len() }

// Pop takes up to n shards from the front.
func (q *Queue) Pop(n int) (taken Queue) {
	for n > 0 && len(*q) > 0 {
		first := &(*q)[0]
		count := min(n, first.Len())
		taken = append(taken, Range{first.Lo, first.Lo + count})
		n -= count
		first.Lo += count
		if first.Len() == 0 {
			*q = (*q)[1:]
		}
	}
	return taken
}

// spare returns the n shards that a set can best do without.
func spare(s Set, n int) Set {
	q := QueueOf(s)
	q.Pop(s.Len() - n)
	return SetOf(q...)
}
