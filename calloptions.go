package rondo

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/topology"
)

// CallOption changes one call. Every member must give the same ones.
type CallOption func(*callOptions)

type callOptions struct {
	name       string
	requireAll bool
	algorithm  topology.Algorithm
	compress   tensor.DType
}

// RequireAll fails the call with [ErrResized] instead of leaving out a member
// that has died or left since the caller last saw the group.
func RequireAll() CallOption { return func(o *callOptions) { o.requireAll = true } }

// Named gives the call a name, which appears in warnings and errors. Calls with
// different names are an [ErrMismatch], however alike their buffers are.
func Named(name string) CallOption { return func(o *callOptions) { o.name = name } }

// Using chooses the call's algorithm. One that does not apply to the call, or
// that would not keep a user-defined op in order, counts as [topology.Auto].
// A value that is none of [topology.Algorithms] fails the call.
func Using(a topology.Algorithm) CallOption { return func(o *callOptions) { o.algorithm = a } }

// Compress makes an all-reduce of float32 data send [tensor.TypeFloat16] or
// [tensor.TypeBFloat16]. That halves the traffic, and rounds every input and
// partial result to the narrow type. All members still get the same bits. With
// another call, another type or a user-defined op, it fails the call.
func Compress(wire tensor.DType) CallOption { return func(o *callOptions) { o.compress = wire } }

var lastAlgorithm = slices.Max(topology.Algorithms())

func (c *call) setOptions(opts []CallOption) {
	for _, opt := range opts {
		if opt != nil {
			opt(&c.callOptions)
		}
	}
	if c.algorithm > lastAlgorithm {
		c.refuse(fmt.Errorf("there is no %v: give Using one of package topology's constants", c.algorithm))
	}
	if c.compress != 0 && c.kind != allReduceKind && c.kind != fusedKind {
		c.refuse(errors.New("only an all-reduce can be compressed: leave Compress out"))
	}
}
