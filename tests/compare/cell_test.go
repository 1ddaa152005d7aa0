package compare

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

var (
	sizes        = []int{4, 4 * kib, 256 * kib, 4 * mib, 64 * mib}
	workerCounts = []int{2, 4}
	lanes        = []string{"shm", "tcp"}
)

// cell is one thing to time, on float32. MPI runs a process for each replica.
type cell struct {
	collective, transport   string
	workers, replicas, size int
}

func (c cell) ranks() int { return c.workers * c.replicas }

// String is the name that the flag -cells matches.
func (c cell) String() string {
	size := strings.ReplaceAll(sizeName(c.size), " ", "")
	return fmt.Sprintf("%s/%s/%dx%d/%s", c.collective, c.transport, c.workers, c.replicas, size)
}

// names returns the cell's transport, workers and size, as columns.
func (c cell) names() []string {
	workers := strconv.Itoa(c.workers)
	if c.replicas > 1 {
		workers += fmt.Sprintf(" of %d replicas", c.replicas)
	}
	return []string{c.transport, workers, sizeName(c.size)}
}

// calls returns how many calls to warm up with and to time, for about a tenth of a second.
func calls(ranks, size int) (warmup, timed int) {
	timed = min(max(384*mib/size/ranks, 3), 20_000/ranks)
	return max(timed/5, 2), timed
}

// grid returns every combination, with one replica to a worker.
func grid(collective string, transports []string, workerCounts, sizes []int) (cells []cell) {
	for _, transport := range transports {
		for _, workers := range workerCounts {
			for _, size := range sizes {
				cells = append(cells, cell{collective, transport, workers, 1, size})
			}
		}
	}
	return cells
}

// chosen returns the cells that the flag -cells asks for, and skips the benchmark if there are none.
func chosen(b *testing.B, cells []cell) []cell {
	pattern, err := regexp.Compile(*cellPattern)
	if err != nil {
		b.Fatalf("-cells: %v", err)
	}
	matches := slices.DeleteFunc(slices.Clone(cells), func(c cell) bool { return !pattern.MatchString(c.String()) })
	if len(matches) == 0 {
		b.Skipf("-cells matches none of %v", cells)
	}
	return matches
}

// batches groups neighbouring cells that differ only in size.
func batches(cells []cell) (all [][]cell) {
	var previous cell
	for _, c := range cells {
		previous.size = c.size
		if c != previous {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], c)
		previous = c
	}
	return all
}
