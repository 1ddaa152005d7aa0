package reference

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"

	"github.com/rondo-go/rondo"
)

// trial is one member's part in a case.
type trial[T rondo.Element] struct {
	elementType[T]
	Case
	self, root rondo.ID
	members    []rondo.ID // before the call
	// inputs are the buffers that must stay as they are, and kept their copies.
	inputs, kept [][]T
	// outputs are the lists of buffers that the call may fill.
	outputs [][][]T
	opts    []rondo.CallOption
}

func (ct elementType[T]) check(ctx context.Context, g *rondo.Group, c Case) (Outcome, error) {
	c.Root %= g.Size()
	t := &trial[T]{elementType: ct, Case: c, self: g.ID(), root: g.Members()[c.Root], members: g.Members()}
	t.opts = append([]rondo.CallOption{rondo.Using(c.Algorithm)}, c.Options...)
	wait, compare := t.call(ctx, g)
	if c.Before != nil {
		c.Before()
	}
	result, err := wait()
	outcome := Outcome{result, err}
	if c.Scribble && !t.scribble() {
		return outcome, errors.Join(errors.New("a buffer was written after the call had returned"), err)
	}
	if (err != nil || !t.InPlace) && !slices.EqualFunc(t.inputs, t.kept, slices.Equal) {
		return outcome, errors.Join(errors.New("the input changed"), err)
	}
	if err != nil {
		return outcome, nil
	}
	contributors := g.Members()
	if c.Collective == "Broadcast" || c.Collective == "Scatter" {
		contributors = []rondo.ID{t.root}
	}
	if !slices.Equal(result.Contributors, contributors) {
		return outcome, fmt.Errorf("the contributors are %v, want %v", result.Contributors, contributors)
	}
	return outcome, compare(result.Contributors)
}

// values returns the data that a key stands for.
func (t *trial[T]) values(key rondo.ID, length int) []T {
	r, values := rand.New(rand.NewPCG(t.Seed, uint64(key))), make([]T, length)
	for i := range values {
		values[i] = t.draw(r, t.Op)
	}
	return values
}

// size is the length in elements of a buffer that may differ by key.
func (t *trial[T]) size(key rondo.ID) int {
	if !t.Ragged {
		return t.whole()
	}
	return t.whole() / max(t.Length, 1) * rand.New(rand.NewPCG(uint64(key), t.Seed)).IntN(t.Length+1)
}

func (t *trial[T]) whole() int {
	if t.Op == Matrices {
		return 3 * t.Length
	}
	return t.Length
}

// cut returns where this member's piece lies in a buffer with one for each, and that buffer's length.
func (t *trial[T]) cut() (from, to, total int) {
	for _, id := range t.members {
		if id == t.self {
			from, to = total, total+t.size(id)
		}
		total += t.size(id)
	}
	return from, to, total
}

func (t *trial[T]) input(key rondo.ID, length int) []T {
	input := t.values(key, length)
	t.inputs, t.kept = append(t.inputs, input), append(t.kept, slices.Clone(input))
	return input
}

// output returns src for a call in place, and otherwise as much rubbish.
func (t *trial[T]) output(src []T) []T {
	if t.InPlace {
		return src
	}
	return t.rubbish(len(src))
}

func (t *trial[T]) rubbish(length int) []T {
	output := t.values(-1, length)
	t.outputs = append(t.outputs, [][]T{output})
	return output
}

// scribble zeroes the call's buffers for a moment, as a program that uses them
// again would, and reports whether they stayed zero.
func (t *trial[T]) scribble() (undisturbed bool) {
	buffers := append(slices.Concat(t.outputs...), t.inputs...)
	saved := make([][]T, len(buffers))
	for i, buf := range buffers {
		saved[i] = slices.Clone(buf)
	}
	for _, buf := range buffers {
		clear(buf)
	}
	runtime.Gosched()
	undisturbed = !slices.ContainsFunc(buffers, func(buf []T) bool { return !slices.Equal(buf, make([]T, len(buf))) })
	for i, buf := range buffers {
		copy(buf, saved[i])
	}
	return undisturbed
}

func (t *trial[T]) reduced(ids []rondo.ID, length int) []T {
	if len(ids) == 0 {
		return make([]T, length)
	}
	inputs := make([][]T, len(ids))
	for i, id := range ids {
		inputs[i] = t.values(id, length)
	}
	return t.reduce(t.Op, inputs)
}

type (
	waitFunc    = func() (rondo.Result, error)
	compareFunc = func(contributors []rondo.ID) error
)

// either picks the blocking or the background form. Members differ, since the two must match.
func (t *trial[T]) either(blocking waitFunc, start func() *rondo.Handle) waitFunc {
	if t.Background && t.self%3 != 1 {
		return func() (rondo.Result, error) { return start().Wait() }
	}
	return blocking
}

func (t *trial[T]) call(ctx context.Context, g *rondo.Group) (waitFunc, compareFunc) {
	switch t.Collective {
	case "AllReduce":
		return t.elementwise(ctx, g, rondo.AllReduce[T], rondo.StartAllReduce[T], len(t.members))
	case "Scan":
		return t.elementwise(ctx, g, rondo.Scan[T], rondo.StartScan[T], 1)
	case "ExclusiveScan":
		return t.elementwise(ctx, g, rondo.ExclusiveScan[T], rondo.StartExclusiveScan[T], 0)
	case "Barrier":
		return t.either(
			func() (rondo.Result, error) { return rondo.Barrier(ctx, g, t.opts...) },
			func() *rondo.Handle { return rondo.StartBarrier(ctx, g, t.opts...) },
		), func([]rondo.ID) error { return nil }
	}
	return map[string]func(context.Context, *rondo.Group) (waitFunc, compareFunc){
		"AllReduceFused": t.fused, "Broadcast": t.broadcast, "Reduce": t.toRoot, "AllGather": t.allGather, "Gather": t.gather,
		"Scatter": t.scatter, "ReduceScatter": t.reduceScatter, "AllToAll": t.allToAll, "ReduceShards": t.shards,
	}[t.Collective](ctx, g)
}
