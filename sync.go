package rondo

import (
	"context"
	"encoding"
)

// State is what a joiner needs in order to take part, such as a model and a
// step number. It must be the same on all members when they call [Sync], and
// encode to at most 1 TiB.
type State interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// Sync admits the workers that wait to join, and hands them the state of a
// member that has it. Members call it on the world group, with no other call
// open there, at a point where newcomers can take up the work. With no joiner
// it costs one small all-reduce. state may be nil if there is none.
//
// It is a joiner's first call, and returns there with the state filled in. If
// it fails there, as it does when all who have the state die, the joiner is out
// of the job. Below the minimum of [WithMinReplicas], it waits for joiners.
func Sync(ctx context.Context, g *Group, state State, opts ...CallOption) (Result, error) {
	result, err := g.core().Sync(ctx, state, applyOptions(opts))
	return g.result(result), publicError(err)
}
