package strategy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tensor"
)

// Tape records one replica's computation on floats, its own steps and the
// collectives between them, and finds gradients by going back over it. All
// replicas record the same collectives, and ask for gradients together.
type Tape struct {
	r     *Replica
	nodes []*Node
}

// Node is a value on a [Tape].
type Node struct {
	tape     *Tape
	value    tensor.Tensor
	inputs   []*Node
	backward Backward
}

// Backward is given the gradient with respect to a value, and returns the
// gradient with respect to each input of that value. The given one may be a
// constant, and is read-only. The tape copies those that are returned, so they
// may share memory with anything.
type Backward func(ctx context.Context, gradient tensor.Tensor) ([]tensor.Tensor, error)

// NewTape returns an empty tape.
func NewTape(r *Replica) *Tape { return &Tape{r: r} }

// Value returns what was recorded.
func (n *Node) Value() tensor.Tensor { return n.value }

// Watch records a value that depends on no other.
func (t *Tape) Watch(value tensor.Tensor) *Node { return t.Record(value, nil) }

// Record records a value that the caller has computed from the inputs.
func (t *Tape) Record(value tensor.Tensor, backward Backward, inputs ...*Node) *Node {
	n := &Node{tape: t, value: value, inputs: slices.Clone(inputs), backward: backward}
	t.nodes = append(t.nodes, n)
	return n
}

// AllReduce does and records [Replica.AllReduce].
func (t *Tape) AllReduce(ctx context.Context, op rondo.Op, x *Node) (*Node, error) {
	return t.collective(x,
		func() (tensor.Tensor, error) { return t.r.allReduceOne(ctx, op, x.value) },
		func(ctx context.Context, dy tensor.Tensor) (tensor.Tensor, error) {
			return t.r.AllReduceBackward(ctx, op, dy)
		})
}

// AllGather does and records [Replica.AllGather].
func (t *Tape) AllGather(ctx context.Context, x *Node, axis int) (*Node, error) {
	return t.collective(x,
		func() (tensor.Tensor, error) { return t.r.AllGather(ctx, x.value, axis) },
		func(ctx context.Context, dy tensor.Tensor) (tensor.Tensor, error) {
			return t.r.AllGatherBackward(ctx, dy, axis, x.value.Shape()[axis])
		})
}

func (t *Tape) collective(x *Node, forward func() (tensor.Tensor, error),
	backward func(context.Context, tensor.Tensor) (tensor.Tensor, error),
) (*Node, error) {
	if err := t.check(x); err != nil {
		return nil, err
	}
	y, err := forward()
	if err != nil {
		return nil, err
	}
	return t.Record(y, func(ctx context.Context, dy tensor.Tensor) ([]tensor.Tensor, error) {
		dx, err := backward(ctx, dy)
		return []tensor.Tensor{dx}, err
	}, x), nil
}

// Gradient returns the gradient, with respect to each source, of the sum of
// target's elements. Through collectives, that includes the other replicas'
// targets. A source that the target does not depend on gets zeros.
//
// Each gradient has memory of its own, so it may be changed or given to
// [Gradients.Add].
func (t *Tape) Gradient(ctx context.Context, target *Node, sources ...*Node) ([]tensor.Tensor, error) {
	if err := errors.Join(t.check(target), t.check(sources...)); err != nil {
		return nil, err
	}
	found := gradientsByNode{target: filledLike(target.value, 1)}
	for _, n := range slices.Backward(t.nodes) {
		if _, reached := found[n]; reached && len(n.inputs) > 0 {
			if err := found.passBack(ctx, n); err != nil {
				return nil, err
			}
		}
	}
	gradients := make([]tensor.Tensor, len(sources))
	given := map[*Node]bool{}
	for i, source := range sources {
		switch gradient, reached := found[source]; {
		case !reached:
			gradients[i] = filledLike(source.value, 0)
		case given[source]:
			gradients[i] = gradient.Clone()
		default:
			gradients[i] = gradient
			given[source] = true
		}
	}
	return gradients, nil
}

func (t *Tape) check(nodes ...*Node) error {
	for _, n := range nodes {
		if n == nil || n.tape != t {
			return errors.New("strategy: a node is nil or from another tape: get it from this tape's Watch or Record")
		}
		if !isFloat(n.value.DType()) {
			return fmt.Errorf("strategy: a value of type %v has no gradient: record floats", n.value.DType())
		}
	}
	return nil
}

// gradientsByNode owns its tensors: none shares memory with another, or with the user.
type gradientsByNode map[*Node]tensor.Tensor

// passBack adds what n's gradient contributes to those of its inputs.
func (found gradientsByNode) passBack(ctx context.Context, n *Node) error {
	if err := n.tape.check(n.inputs...); err != nil {
		return err
	}
	if n.backward == nil {
		return errors.New("strategy: a value was recorded with inputs and no backward function")
	}
	gradients, err := n.backward(ctx, found[n])
	if err != nil {
		return err
	}
	if len(gradients) != len(n.inputs) {
		return fmt.Errorf("strategy: a backward function returned %d gradients for %d inputs", len(gradients), len(n.inputs))
	}
	for i, input := range n.inputs {
		gradient := gradients[i]
		if !sameKind(gradient, input.value) {
			return fmt.Errorf("strategy: a backward function returned %s for an input of %s", kindOf(gradient), kindOf(input.value))
		}
		if earlier, reached := found[input]; reached {
			if gradient, err = add(earlier, gradient); err != nil {
				return err
			}
		} else {
			gradient = gradient.Clone()
		}
		found[input] = gradient
	}
	return nil
}
