// Package engine_test checks that replicas, ops and messages do not hold each
// other up, and that a call leaves nothing behind.
package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

func TestMain(m *testing.M) { procs.Main(m) }

// shape is a number of workers, and of replicas in each.
type shape struct{ workers, replicas int }

func (s shape) String() string { return fmt.Sprintf("%dx%d", s.workers, s.replicas) }

func (s shape) size() int { return s.workers * s.replicas }

// duplicate returns another group of the same members.
func duplicate(ctx context.Context, g *rondo.Group) (*rondo.Group, error) {
	other, _, err := rondo.Split(ctx, g, 0, 0)
	return other, err
}

func add(dst, a, b []int64) {
	for i := range dst {
		dst[i] = a[i] + b[i]
	}
}

func filled(value, length int) []int64 { return slices.Repeat([]int64{int64(value)}, length) }

func holds(x []int64, value int) error { return check.Equal(x, filled(value, len(x))) }

// sumsOnes checks an all-reduce of ones with an op that adds.
func sumsOnes(ctx context.Context, g *rondo.Group, length int, op rondo.Op) error {
	x := filled(1, length)
	_, err := rondo.AllReduce(ctx, g, x, x, op)
	return errors.Join(err, holds(x, g.Size()))
}

// waitAll waits for every handle, and returns the first error.
func waitAll(handles []*rondo.Handle) (first error) {
	for i, h := range handles {
		if _, err := h.Wait(); err != nil && first == nil {
			first = fmt.Errorf("call %d: %w", i, err)
		}
	}
	return first
}
