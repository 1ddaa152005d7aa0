package reference

import (
	"context"
	"errors"
	"slices"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/check"
)

// Each method here prepares one collective, and says what it must give.

// elementwise is a call that gives a member the reduction of all ranks below its own plus reach.
func (t *trial[T]) elementwise(ctx context.Context, g *rondo.Group,
	blocking func(context.Context, *rondo.Group, []T, []T, rondo.Op, ...rondo.CallOption) (rondo.Result, error),
	start func(context.Context, *rondo.Group, []T, []T, rondo.Op, ...rondo.CallOption) *rondo.Handle, reach int,
) (waitFunc, compareFunc) {
	src := t.input(t.self, t.whole())
	dst := t.output(src)
	wait := t.either(
		func() (rondo.Result, error) { return blocking(ctx, g, dst, src, t.Op, t.opts...) },
		func() *rondo.Handle { return start(ctx, g, dst, src, t.Op, t.opts...) })
	return wait, func(ids []rondo.ID) error {
		return check.Equal(dst, t.reduced(ids[:min(slices.Index(ids, t.self)+reach, len(ids))], len(src)))
	}
}

func (t *trial[T]) fused(ctx context.Context, g *rondo.Group) (waitFunc, compareFunc) {
	t.InPlace = true
	var bufs [][]T
	for rest, i := t.values(t.self, t.whole()), 0; len(rest) > 0 || i < 2; i++ {
		n := min(t.size(rondo.ID(i))/6*3+i%2*3, len(rest)) // Whole records, and some buffers empty.
		bufs, t.kept, rest = append(bufs, slices.Clone(rest[:n])), append(t.kept, rest[:n]), rest[n:]
	}
	t.inputs = bufs
	wait := t.either(
		func() (rondo.Result, error) { return rondo.AllReduceFused(ctx, g, bufs, t.Op, t.opts...) },
		func() *rondo.Handle { return rondo.StartAllReduceFused(ctx, g, bufs, t.Op, t.opts...) })
	return wait, func(ids []rondo.ID) error { return check.Equal(slices.Concat(bufs...), t.reduced(ids, t.whole())) }
}

func (t *trial[T]) broadcast(ctx context.Context, g *rondo.Group) (waitFunc, compareFunc) {
	t.InPlace = true
	buf := t.input(t.self, t.whole())
	wait := t.either(
		func() (rondo.Result, error) { return rondo.Broadcast(ctx, g, buf, t.Root, t.opts...) },
		func() *rondo.Handle { return rondo.StartBroadcast(ctx, g, buf, t.Root, t.opts...) })
	return wait, func([]rondo.ID) error { return check.Equal(buf, t.values(t.root, len(buf))) }
}

func (t *trial[T]) toRoot(ctx context.Context, g *rondo.Group) (waitFunc, compareFunc) {
	src := t.input(t.self, t.whole())
	dst := t.output(src)
	want := slices.Clone(dst)
	wait := t.either(
		func() (rondo.Result, error) { return rondo.Reduce(ctx, g, dst, src, t.Op, t.Root, t.opts...) },
		func() *rondo.Handle { return rondo.StartReduce(ctx, g, dst, src, t.Op, t.Root, t.opts...) })
	return wait, func(ids []rondo.ID) error {
		if t.self == t.root {
			want = t.reduced(ids, len(src))
		}
		return check.Equal(dst, want)
	}
}

// entries returns the buffers of a gather, some of dst's being nil, short or long.
func (t *trial[T]) entries() (dst [][]T, src []T) {
	dst, src = make([][]T, len(t.members)), t.input(t.self, t.size(t.self))
	for rank, id := range t.members {
		if dst[rank] = t.values(-1, rank%3*t.whole()); id == t.self && t.InPlace {
			dst[rank] = src
		}
	}
	t.outputs = append(t.outputs, dst)
	return dst, src
}

func (t *trial[T]) gathered(dst [][]T, contributors []rondo.ID) (err error) {
	for rank, id := range t.members {
		var want []T
		if slices.Contains(contributors, id) {
			want = t.values(id, t.size(id))
		}
		err = errors.Join(err, check.Equal(dst[rank], want))
	}
	return err
}

func (t *trial[T]) allGather(ctx context.Context, g *rondo.Group) (waitFunc, compareFunc) {
	dst, src := t.entries()
	wait := t.either(
		func() (rondo.Result, error) { return rondo.AllGather(ctx, g, dst, src, t.opts...) },
		func() *rondo.Handle { return rondo.StartAllGather(ctx, g, dst, src, t.opts...) })
	return wait, func(ids []rondo.ID) error { return t.gathered(dst, ids) }
}

func (t *trial[T]) gather(ctx context.Context, g *rondo.Group) (waitFunc, compareFunc) {
	dst, src := t.entries()
	compare := func(ids []rondo.ID) error { return t.gathered(dst, ids) }
	if t.self != t.root {
		dst, compare = nil, func([]rondo.ID) error { return nil }
	}
	return t.either(
		func() (rondo.Result, error) { return rondo.Gather(ctx, g, dst, src, t.Root, t.opts...) },
		func() *rondo.Handle { return rondo.StartGather(ctx, g, dst, src, t.Root, t.opts...) }), compare
}

func (t *trial[T]) scatter(ctx context.Context, g *rondo.Group) (waitFunc, compareFunc) {
	from, to, total := t.cut()
	var src []T
	dst := t.rubbish(to - from)
	if t.self == t.root {
		src = t.input(t.root, total)
		dst = t.output(src[from:to])
	}
	wait := t.either(
		func() (rondo.Result, error) { return rondo.Scatter(ctx, g, dst, src, t.Root, t.opts...) },
		func() *rondo.Handle { return rondo.StartScatter(ctx, g, dst, src, t.Root, t.opts...) })
	return wait, func([]rondo.ID) error { return check.Equal(dst, t.values(t.root, total)[from:to]) }
}

func (t *trial[T]) reduceScatter(ctx context.Context, g *rondo.Group) (waitFunc, compareFunc) {
	from, to, total := t.cut()
	src := t.input(t.self, total)
	dst := t.output(src[from:to])
	wait := t.either(
		func() (rondo.Result, error) { return rondo.ReduceScatter(ctx, g, dst, src, t.Op, t.opts...) },
		func() *rondo.Handle { return rondo.StartReduceScatter(ctx, g, dst, src, t.Op, t.opts...) })
	return wait, func(ids []rondo.ID) error { return check.Equal(dst, t.reduced(ids, total)[from:to]) }
}

func (t *trial[T]) allToAll(ctx context.Context, g *rondo.Group) (waitFunc, compareFunc) {
	key := func(from, to rondo.ID) rondo.ID { return from<<8 | to }
	dst, src := make([][]T, len(t.members)), make([][]T, len(t.members))
	for rank, id := range t.members {
		src[rank] = t.input(key(t.self, id), t.size(key(t.self, id)))
	}
	if t.InPlace {
		dst = src
	}
	t.outputs = append(t.outputs, dst)
	wait := t.either(
		func() (rondo.Result, error) { return rondo.AllToAll(ctx, g, dst, src, t.opts...) },
		func() *rondo.Handle { return rondo.StartAllToAll(ctx, g, dst, src, t.opts...) })
	return wait, func([]rondo.ID) (err error) {
		for rank, id := range t.members {
			err = errors.Join(err, check.Equal(dst[rank], t.values(key(id, t.self), t.size(key(id, t.self)))))
		}
		return err
	}
}

func (t *trial[T]) shards(ctx context.Context, g *rondo.Group) (waitFunc, compareFunc) {
	t.InPlace = true // dst must outlast an error.
	dst, shards := t.input(-1, t.whole()), make([]rondo.ID, 1+t.Seed%13)
	for i := range shards {
		shards[i] = rondo.ID(i)
	}
	wait := func() (rondo.Result, error) {
		return rondo.ReduceShards(ctx, g, dst, len(shards), t.Op, func(_ context.Context, shard int, out []T) error {
			if err := check.Equal(out, make([]T, len(dst))); err != nil {
				return err
			}
			copy(out, t.values(shards[shard], len(out)))
			return nil
		}, t.opts...)
	}
	return wait, func([]rondo.ID) error { return check.Equal(dst, t.reduced(shards, len(dst))) }
}
