package rondo

import (
	"github.com/rondo-go/rondo/internal/collective"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/topology"
)

// CallOption changes one call. Every member must give the same ones, unless an option says otherwise.
type CallOption func(*callOptions)

// callOptions keeps the engine's options in an unexported field, so that their names are no part of the API.
type callOptions struct{ chosen collective.Options }

// RequireAll fails the call with [ErrResized] instead of leaving out a member
// that has died or left since the caller last saw the group.
func RequireAll() CallOption { return func(o *callOptions) { o.chosen.RequireAll = true } }

// Named gives the call a name, which appears in warnings and errors. Calls with
// different names are an [ErrMismatch], however alike their buffers are.
func Named(name string) CallOption { return func(o *callOptions) { o.chosen.Name = name } }

// Using chooses the call's algorithm. One that does not apply to the call, or
// that would not keep a user-defined op in order, counts as [topology.Auto].
// A value that is none of [topology.Algorithms] fails the call.
func Using(a topology.Algorithm) CallOption { return func(o *callOptions) { o.chosen.Algorithm = a } }

// Compress makes an all-reduce of float32 data send a narrower type, to which
// it rounds every input and partial result, even in a group of one. All members
// still get the same bits.
//
// [tensor.TypeFloat16] and [tensor.TypeBFloat16] halve the traffic.
//
// [tensor.TypeInt8] cuts it to 26%, and takes only [Sum] and [Mean]. Each block
// of 128 elements is scaled by its largest magnitude, and each rounding is off by
// up to 1/254 of that. A NaN or an infinity makes its whole block NaN.
// docs/internals/compression.md bounds the error of the result.
//
// With another call, another type or a user-defined op, it fails the call.
func Compress(wire tensor.DType) CallOption { return func(o *callOptions) { o.chosen.Compress = wire } }

// ByID makes the call's root or peer an [ID] rather than a rank, so that it means the same member whoever has died.
// A root that has gone gives [ErrRootLost], and a peer [ErrResized]. Members need not agree on this option.
func ByID() CallOption { return func(o *callOptions) { o.chosen.ByID = true } }

// EqualLengths promises that every member's part of an [AllGather], [Gather], [AllToAll], [Scatter] or [ReduceScatter]
// has the same length. That spares the round in which members tell each other their lengths. Lengths that differ
// are an [ErrMismatch], or [ErrInvalid] if they are those of one member's entries.
func EqualLengths() CallOption { return func(o *callOptions) { o.chosen.EqualLengths = true } }

func applyOptions(opts []CallOption) collective.Options {
	if len(opts) == 0 {
		return collective.Options{}
	}
	var o callOptions
	for _, opt := range opts {
		if opt != nil {
			opt(&o)
		}
	}
	return o.chosen
}
