package strategy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/extent"
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/tensor"
)

// Gradients all-reduces one replica's gradients in buckets. A bucket sets off
// as one fused call as soon as it is full, and travels while the replica
// computes the gradients of earlier layers.
//
// All replicas add the same variables in the same order; otherwise Wait returns
// rondo.ErrMismatch. Outside [Steps], a replica that dies may count in some
// buckets and not in others. Make one with [NewGradients].
type Gradients[T rondo.Element] struct {
	// BucketBytes is the size at which a bucket is full, 4 MiB unless it is
	// changed, alike on all replicas. Smaller buckets set off sooner; larger ones
	// cost fewer calls.
	BucketBytes int

	r    *Replica
	op   rondo.Op
	opts []rondo.CallOption

	bucket [][]T
	names  []string
	bytes  int
	sent   []*rondo.Handle
	claims []*claim
	err    error
}

// claim is the memory of a gradient, from Add until Wait or the end of the
// replica's function. The calls' own check would not do: a bucket that has been
// waited for no longer holds its memory, nor does one replica's hold it against another.
type claim struct {
	extent.Claim
	memory   []byte
	variable string
}

// Use implements extent.User.
func (c *claim) Use() extent.Use { return extent.Use{Writes: []extent.Extent{extent.Of(c.memory)}} }

// Describe implements extent.User.
func (c *claim) Describe() string { return c.variable }

func (w *worker) release(claims []*claim) {
	for _, c := range claims {
		w.gradients.Release(&c.Claim)
	}
}

// NewGradients returns an empty set of gradients that op will combine. opts,
// such as rondo.Compress, apply to each bucket.
func NewGradients[T rondo.Element](r *Replica, op rondo.Op, opts ...rondo.CallOption) *Gradients[T] {
	return &Gradients[T]{BucketBytes: 4 << 20, r: r, op: op, opts: opts}
}

// Add hands over the gradient of a trainable variable, to be combined in place.
// The caller must leave it alone until Wait returns, which also reports errors.
// It is an error for two gradients of a worker to share memory, which would be combined twice.
func (g *Gradients[T]) Add(ctx context.Context, v *Variable[T], gradient []T) {
	switch length := v.v.copies[0].Len(); {
	case g.err != nil:
	case !v.Trainable():
		g.err = fmt.Errorf("strategy: variable %q is not trainable: make it with Trainable(true)", v.Name())
	case len(gradient) != length:
		g.err = fmt.Errorf("strategy: the gradient of %q has %d elements, and the variable has %d", v.Name(), len(gradient), length)
	default:
		if g.err = g.claim(v.Name(), kernel.Bytes(gradient)); g.err != nil {
			return
		}
		g.bucket = append(g.bucket, gradient)
		g.names = append(g.names, v.Name())
		if g.bytes += length * tensor.DTypeOf[T]().Size(); g.bytes >= g.BucketBytes {
			g.send(ctx)
		}
	}
}

// claim refuses memory that overlaps another gradient's on this worker.
func (g *Gradients[T]) claim(variable string, memory []byte) error {
	c := &claim{memory: memory, variable: variable}
	if other, ok := g.r.run.s.gradients.Acquire(&c.Claim, c); !ok {
		return fmt.Errorf("strategy: the gradients of %q and %q overlap, and each is combined in place: give each its own memory", other, variable)
	}
	g.claims = append(g.claims, c)
	g.r.claims = append(g.r.claims, c)
	return nil
}

func (g *Gradients[T]) send(ctx context.Context) {
	opts := append(slices.Clip(g.opts), rondo.Named("gradients of "+strings.Join(g.names, ", ")))
	h := rondo.StartAllReduceFused(ctx, g.r.Group(), g.bucket, g.op, opts...)
	g.sent, g.r.open = append(g.sent, h), append(g.r.open, h)
	g.bucket, g.names, g.bytes = nil, g.names[:0], 0
}

// Wait sends the last bucket and returns once every gradient is combined. The
// set is then empty, and can be used again.
func (g *Gradients[T]) Wait(ctx context.Context) error {
	if g.err == nil && len(g.bucket) > 0 {
		g.send(ctx)
	}
	err := g.err
	for _, h := range g.sent {
		_, failure := h.Wait()
		err = cmp.Or(err, failure)
	}
	g.r.open = slices.DeleteFunc(g.r.open, func(h *rondo.Handle) bool { return slices.Contains(g.sent, h) })
	g.r.run.s.release(g.claims)
	g.r.claims = slices.DeleteFunc(g.r.claims, func(c *claim) bool { return !c.Held() })
	*g = Gradients[T]{BucketBytes: g.BucketBytes, r: g.r, op: g.op, opts: g.opts}
	return err
}
