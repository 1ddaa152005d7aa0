package main

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/rondo-go/rondo/parts"
)

const maxStrips = 32

// A strip is some rows of the grid. Its state is their temperatures, its messages are single rows, and its share of the total
// is the sum of the squares of its changes.
type (
	strip   = parts.Part[float64, float64, float64]
	program = parts.Program[float64, float64, float64]
)

// plate is a square grid whose top edge is held at 1, and whose other edges at 0.
type plate struct {
	size      int
	steps     int
	tolerance float64
}

func (pl plate) strips() int { return min(pl.size, maxStrips) }

func (pl plate) program() program {
	cold := make([]float64, pl.size)
	return program{
		Name:  fmt.Sprintf("jacobi %dx%d", pl.size, pl.size),
		Parts: pl.strips(),
		Init: func(_ context.Context, s *strip) (float64, error) {
			s.State = pl.guess(s.Index)
			pl.sendEdges(s)
			return 0, nil
		},
		Step: func(_ context.Context, s *strip) (float64, error) {
			var above []float64
			below := cold
			for from, row := range s.Inbox() {
				if from < s.Index {
					above = row
				} else {
					below = row
				}
			}
			if s.Index == 0 {
				above = slices.Repeat([]float64{1}, pl.size)
			}
			change := sweep(s.State, above, below)
			pl.sendEdges(s)
			return change, nil
		},
		Combine: func(a, b float64) float64 { return a + b },
		Done:    func(step int, change float64) bool { return step >= pl.steps || math.Sqrt(change) < pl.tolerance },
	}
}

// guess returns a strip's first temperatures, which are rough so that every cell has something to do.
func (pl plate) guess(index int) []float64 {
	first := pl.size * index / pl.strips()
	end := pl.size * (index + 1) / pl.strips()
	cells := make([]float64, 0, (end-first)*pl.size)
	for y := first; y < end; y++ {
		for x := range pl.size {
			cells = append(cells, float64((31*y+17*x)%64)/64)
		}
	}
	return cells
}

// sendEdges gives each neighbour the row that borders on it.
func (pl plate) sendEdges(s *strip) {
	if s.Index > 0 {
		s.Send(s.Index-1, s.State[:pl.size]...)
	}
	if s.Index < pl.strips()-1 {
		s.Send(s.Index+1, s.State[len(s.State)-pl.size:]...)
	}
}

// sweep makes one Jacobi step on some rows, in place. It overwrites above.
func sweep(cells, above, below []float64) (change float64) {
	const weight = 0.25
	for width := len(above); len(cells) > width; cells = cells[width:] {
		change += relax(cells[:width], above, cells[width:], weight)
	}
	return change + relax(cells, above, below, weight)
}

// relax sets each cell of a row to the weighted sum of its neighbours' old values. It leaves the row's own old values in
// above, where the next row needs them.
//
// Go neither unrolls a loop nor keeps a constant in a register, so it takes two cells at a time, and the weight as an
// argument. The conversions keep Go from fusing two operations on some processors, which would change the bits.
func relax(row, above, below []float64, weight float64) (change float64) {
	above = above[:len(row)]
	below = below[:len(row)]
	left := 0.0
	for x := 0; x < len(row)-2; x += 2 {
		a := row[x]
		b := row[x+1]
		newA := float64((left + above[x] + below[x] + b) * weight)
		newB := float64((a + above[x+1] + below[x+1] + row[x+2]) * weight)
		row[x] = newA
		row[x+1] = newB
		above[x] = a
		above[x+1] = b
		left = b
		change += square(newA-a) + square(newB-b)
	}
	// One or two cells are left, of which the last borders on the edge.
	for x := (len(row) - 1) &^ 1; x < len(row); x++ {
		sum := left + above[x] + below[x]
		if x+1 < len(row) {
			sum += row[x+1]
		}
		left = row[x]
		above[x] = left
		row[x] = float64(sum * weight)
		change += square(row[x] - left)
	}
	return change
}

func square(x float64) float64 { return float64(x * x) }
