package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rondo-go/rondo"
)

// total combines the inputs of some members.
func (t typed[T]) total(members []rondo.ID, records int) []T {
	return t.fold(len(members), records, func(i int) []T { return t.input(members[i], records) })
}

func (t typed[T]) allReduce() {
	dst, src := t.pair(t.input(t.self, t.records), 0, t.records)
	t.trial.run = func() (rondo.Result, error) { return rondo.AllReduce(t.ctx, t.g, dst, src, t.op, t.opts...) }
	t.trial.start = func() *rondo.Handle { return rondo.StartAllReduce(t.ctx, t.g, dst, src, t.op, t.opts...) }
	t.trial.check = func(ids []rondo.ID) error { return t.expect(dst, t.total(ids, t.records)) }
}

func (t typed[T]) allReduceFused() {
	var bufs [][]T
	rest := t.input(t.self, t.records)
	for i := range 4 {
		length := min(t.lengthOf(i)*t.width, len(rest))
		bufs = append(bufs, t.buffer(restored, rest[:length]))
		rest = rest[length:]
	}
	bufs = append(bufs, t.buffer(restored, rest))
	t.trial.run = func() (rondo.Result, error) { return rondo.AllReduceFused(t.ctx, t.g, bufs, t.op, t.opts...) }
	t.trial.start = func() *rondo.Handle { return rondo.StartAllReduceFused(t.ctx, t.g, bufs, t.op, t.opts...) }
	t.trial.check = func(ids []rondo.ID) error { return t.expect(slices.Concat(bufs...), t.total(ids, t.records)) }
}

func (t typed[T]) reduce() {
	var dst, src []T
	if input := t.input(t.self, t.records); t.isRoot() {
		dst, src = t.pair(input, 0, t.records)
		t.trial.check = func(ids []rondo.ID) error { return t.expect(dst, t.total(ids, t.records)) }
	} else {
		src = t.buffer(readOnly, input)
	}
	t.trial.run = func() (rondo.Result, error) { return rondo.Reduce(t.ctx, t.g, dst, src, t.op, t.root, t.opts...) }
	t.trial.start = func() *rondo.Handle { return rondo.StartReduce(t.ctx, t.g, dst, src, t.op, t.root, t.opts...) }
}

func (t typed[T]) scan() {
	dst, src := t.pair(t.input(t.self, t.records), 0, t.records)
	t.trial.run = func() (rondo.Result, error) { return rondo.Scan(t.ctx, t.g, dst, src, t.op, t.opts...) }
	t.trial.start = func() *rondo.Handle { return rondo.StartScan(t.ctx, t.g, dst, src, t.op, t.opts...) }
	t.trial.check = func(ids []rondo.ID) error {
		return t.expect(dst, t.total(ids[:slices.Index(ids, t.self)+1], t.records))
	}
}

func (t typed[T]) exclusiveScan() {
	dst, src := t.pair(t.input(t.self, t.records), 0, t.records)
	t.trial.run = func() (rondo.Result, error) { return rondo.ExclusiveScan(t.ctx, t.g, dst, src, t.op, t.opts...) }
	t.trial.start = func() *rondo.Handle { return rondo.StartExclusiveScan(t.ctx, t.g, dst, src, t.op, t.opts...) }
	t.trial.check = func(ids []rondo.ID) error {
		return t.expect(dst, t.total(ids[:max(slices.Index(ids, t.self), 0)], t.records))
	}
}

// cut returns where this member's piece lies in an input that is laid out by
// rank, and how long the whole is, in records.
func (t typed[T]) cut() (offset, own, whole int) {
	for rank := range t.seen {
		length := t.lengthOf(rank) / len(t.seen) * 2
		if rank == t.rank {
			offset = whole
			own = length
		}
		whole += length
	}
	return offset, own, whole
}

func (t typed[T]) reduceScatter() {
	offset, own, whole := t.cut()
	dst, src := t.pair(t.input(t.self, whole), offset, own)
	t.trial.run = func() (rondo.Result, error) { return rondo.ReduceScatter(t.ctx, t.g, dst, src, t.op, t.opts...) }
	t.trial.start = func() *rondo.Handle { return rondo.StartReduceScatter(t.ctx, t.g, dst, src, t.op, t.opts...) }
	t.trial.check = func(ids []rondo.ID) error { return t.expect(dst, t.total(ids, whole)[offset*t.width:][:len(dst)]) }
}

// canCompute accepts about half of the shards, and each on at least one of the members that the call begins with.
func (c *call) canCompute(shard int) bool {
	return !c.restricted || shard%len(c.seen) == c.rank || hash(c.choice("ability"), shard)%2 == 0
}

// shardError is what computing a shard returns. In a balanced call it takes some members longer, so that shards move.
func (c *call) shardError(shard int) error {
	if !c.canCompute(shard) {
		abort(fmt.Errorf("%v was given shard %d, which it cannot compute", c, shard))
	}
	if c.balanced {
		time.Sleep(c.delay() / 16)
	}
	if c.trouble == breaks {
		return errors.New("broken on purpose")
	}
	return nil
}

func (t typed[T]) reduceShards() {
	dst := t.buffer(restored, t.noise(t.records))
	shard := func(i int) []T { return t.values(hash(t.seed, i), t.records) }
	compute := func(_ context.Context, i int, out []T) error {
		checkAligned(out)
		if err := t.compare(out, make([]T, len(dst))); err != nil {
			abort(fmt.Errorf("the buffer of a shard is not zeroed: %w", err))
		}
		copy(out, shard(i))
		return t.shardError(i)
	}
	t.trial.run = func() (rondo.Result, error) {
		return rondo.ReduceShards(t.ctx, t.g, dst, t.shards, t.op, compute, t.opts...)
	}
	t.trial.check = func([]rondo.ID) error { return t.expect(dst, t.fold(t.shards, t.records, shard)) }
}

// mergeShards strings the shards together, which shows any that is out of place.
func (t typed[T]) mergeShards() {
	shard := func(i int) []T { return t.values(hash(t.seed, i), t.lengthOf(i)/8) }
	compute := func(_ context.Context, i int) ([]T, error) { return shard(i), t.shardError(i) }
	var got []T
	t.trial.run = func() (result rondo.Result, err error) {
		got, result, err = rondo.MergeShards(t.ctx, t.g, t.shards, compute, func(a, b []T) []T { return append(a, b...) }, t.opts...)
		return result, err
	}
	t.trial.check = func([]rondo.ID) error {
		var want []T
		for i := range t.shards {
			want = append(want, shard(i)...)
		}
		return t.expect(got, want)
	}
}
