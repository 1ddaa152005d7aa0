package topology

// maxColumns bounds the messages of a rank, and keeps a slice of a block large
// enough to be read where it lies.
const maxColumns = 8

// grid lays out each worker's replicas in rows, in rank order. All workers have
// the same number of columns, so it is at most the fewest replicas in any. The
// replicas left over lengthen their worker's last row, and are in no column.
type grid struct {
	places   []place
	index    []int // of each rank within its worker
	replicas []int // by the worker's leader
	columns  int
	// parts is the number of parts in a slice.
	parts int
}

func columnsOf(c *census) int { return min(c.fewestReplicas, maxColumns) }

func newGrid(c *census, parts int) grid {
	g := grid{places: c.places, index: make([]int, c.ranks), replicas: make([]int, c.ranks), columns: columnsOf(c), parts: parts}
	for r, p := range c.places {
		g.index[r] = g.replicas[p.worker]
		g.replicas[p.worker]++
	}
	return g
}

// rows counts the rows of a rank's worker.
func (g grid) rows(rank int) int { return g.replicas[g.places[rank].worker] / g.columns }

// row returns the ranks in the same row as one.
func (g grid) row(rank int) []int {
	rowOf := func(r int) int { return min(g.index[r]/g.columns, g.rows(r)-1) }
	return filter(allRanks(len(g.places)), func(r int) bool {
		return g.places[r] == g.places[rank] && rowOf(r) == rowOf(rank)
	})
}

// column returns the ranks of all workers in a column.
func (g grid) column(column int) []int {
	return filter(allRanks(len(g.places)), func(r int) bool {
		return g.index[r]%g.columns == column && g.index[r]/g.columns < g.rows(r)
	})
}

// slice narrows a whole block to a column's share.
func (g grid) slice(block Ref, column int) Ref { return block.span(column*g.parts, (column+1)*g.parts) }
