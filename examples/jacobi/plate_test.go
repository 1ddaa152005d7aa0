package main

import (
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/rondo-go/rondo/examples/internal/storm"
)

// equations returns the linear system whose solution is the steady state: four times a cell, less its neighbours, is the
// heat from the edge.
func equations(size int) (*mat.Dense, *mat.VecDense) {
	a := mat.NewDense(size*size, size*size, nil)
	b := mat.NewVecDense(size*size, nil)
	for cell := range size * size {
		a.Set(cell, cell, 4)
		if cell%size > 0 {
			a.Set(cell, cell-1, -1)
			a.Set(cell-1, cell, -1)
		}
		if cell >= size {
			a.Set(cell, cell-size, -1)
			a.Set(cell-size, cell, -1)
		} else {
			b.SetVec(cell, 1)
		}
	}
	return a, b
}

func TestItConvergesToGonumsSolution(t *testing.T) {
	for _, size := range []int{1, 2, 9} {
		var want mat.VecDense
		if err := want.SolveVec(equations(size)); err != nil {
			t.Fatal(err)
		}
		got := storm.Calm(t, 3, plate{size: size, steps: 5000, tolerance: 1e-12}.program)
		if got.Steps == 5000 || !floats.EqualApprox(got.State, want.RawVector().Data, 1e-10) {
			t.Errorf("after %d steps the plate is %v, want %v", got.Steps, got.State, want.RawVector().Data)
		}
	}
}

// Here strips have one row or two. A method that used new values within a step would reach the same steady state, but not
// the same steps.
func TestEachStepIsJacobis(t *testing.T) {
	pl := plate{size: 37, steps: 6}
	var cells []float64
	for index := range pl.strips() {
		cells = append(cells, pl.guess(index)...)
	}
	a, b := equations(pl.size)
	x := mat.NewVecDense(len(cells), cells)
	var residual mat.VecDense
	for range pl.steps {
		residual.MulVec(a, x)
		residual.SubVec(b, &residual)
		x.AddScaledVec(x, 0.25, &residual)
	}
	got := storm.Calm(t, 4, pl.program)
	if !floats.EqualApprox(append(got.State, got.Total), append(cells, mat.Dot(&residual, &residual)/16), 1e-12) {
		t.Errorf("the plate or its change, %v, differs from gonum's", got.Total)
	}
}

func TestRandomFaultsChangeNoBit(t *testing.T) { storm.Run(t, plate{size: 40, steps: 60}.program) }
