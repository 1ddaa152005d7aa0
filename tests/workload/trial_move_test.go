package workload

import (
	"fmt"
	"slices"

	"github.com/rondo-go/rondo"
)

func (t typed[T]) barrier() {
	t.trial.run = func() (rondo.Result, error) { return rondo.Barrier(t.ctx, t.g, t.opts...) }
	t.trial.start = func() *rondo.Handle { return rondo.StartBarrier(t.ctx, t.g, t.opts...) }
}

// message returns the buffer of a call that copies the root's to others.
func (t typed[T]) message() []T {
	want := t.input(t.seen[t.root], t.records)
	if t.isRoot() {
		return t.buffer(readOnly, want)
	}
	buf := t.buffer(restored, t.noise(t.records))
	t.trial.check = func([]rondo.ID) error { return t.expect(buf, want) }
	return buf
}

func (t typed[T]) broadcast() {
	buf := t.message()
	t.trial.run = func() (rondo.Result, error) { return rondo.Broadcast(t.ctx, t.g, buf, t.root, t.opts...) }
	t.trial.start = func() *rondo.Handle { return rondo.StartBroadcast(t.ctx, t.g, buf, t.root, t.opts...) }
}

func (t typed[T]) transfer() {
	buf := t.message()
	if t.isRoot() {
		t.trial.run = func() (rondo.Result, error) { return rondo.Send(t.ctx, t.g, buf, t.peer, t.tag, t.opts...) }
		t.trial.start = func() *rondo.Handle { return rondo.StartSend(t.ctx, t.g, buf, t.peer, t.tag, t.opts...) }
		return
	}
	t.trial.run = func() (rondo.Result, error) { return rondo.Recv(t.ctx, t.g, buf, t.root, t.tag, t.opts...) }
	t.trial.start = func() *rondo.Handle { return rondo.StartRecv(t.ctx, t.g, buf, t.root, t.tag, t.opts...) }
}

func (t typed[T]) scatter() {
	offset, own, whole := t.cut()
	input := t.input(t.seen[t.root], whole)
	var dst, src []T
	if t.isRoot() {
		dst, src = t.pair(input, offset, own)
	} else {
		dst = t.buffer(written, t.noise(own))
	}
	t.trial.run = func() (rondo.Result, error) { return rondo.Scatter(t.ctx, t.g, dst, src, t.root, t.opts...) }
	t.trial.start = func() *rondo.Handle { return rondo.StartScatter(t.ctx, t.g, dst, src, t.root, t.opts...) }
	t.trial.check = func([]rondo.ID) error { return t.expect(dst, input[offset*t.width:][:len(dst)]) }
}

// piece is what one rank sends another, in the calls whose lengths may differ.
func (t typed[T]) piece(from, to int) []T {
	return t.values(hash(t.seed, from, to), t.lengthOf(from, to)/len(t.seen)*2)
}

// entries returns a destination with an entry for each rank, which must come to
// hold that rank's piece for to. Some entries are nil, and the others have room
// that may be enough or not.
func (t typed[T]) entries(to int) [][]T {
	dst := make([][]T, len(t.seen))
	for rank := range dst {
		if (t.choice("entries")>>rank)%2 == 0 {
			dst[rank] = t.buffer(written, t.noise(t.records/len(t.seen)))
		}
	}
	t.trial.check = func(ids []rondo.ID) error {
		for rank, id := range t.seen {
			var want []T
			if slices.Contains(ids, id) {
				want = t.piece(rank, to)
			}
			if err := t.expect(dst[rank], want); err != nil {
				return fmt.Errorf("entry %d: %w", rank, err)
			}
		}
		return nil
	}
	return dst
}

// gathering returns the buffers of a member that gathers.
func (t typed[T]) gathering() (dst [][]T, src []T) {
	dst = t.entries(0)
	src = t.buffer(readOnly, t.piece(t.rank, 0))
	if t.inPlace() {
		dst[t.rank] = src
	}
	return dst, src
}

func (t typed[T]) allGather() {
	dst, src := t.gathering()
	t.trial.run = func() (rondo.Result, error) { return rondo.AllGather(t.ctx, t.g, dst, src, t.opts...) }
	t.trial.start = func() *rondo.Handle { return rondo.StartAllGather(t.ctx, t.g, dst, src, t.opts...) }
}

func (t typed[T]) gather() {
	var dst [][]T
	var src []T
	if t.isRoot() {
		dst, src = t.gathering()
	} else {
		src = t.buffer(readOnly, t.piece(t.rank, 0))
	}
	t.trial.run = func() (rondo.Result, error) { return rondo.Gather(t.ctx, t.g, dst, src, t.root, t.opts...) }
	t.trial.start = func() *rondo.Handle { return rondo.StartGather(t.ctx, t.g, dst, src, t.root, t.opts...) }
}

func (t typed[T]) allToAll() {
	dst := t.entries(t.rank)
	src := make([][]T, len(dst))
	use := readOnly
	if t.inPlace() {
		src = dst
		use = restored
	}
	for rank := range src {
		src[rank] = t.buffer(use, t.piece(t.rank, rank))
	}
	t.trial.run = func() (rondo.Result, error) { return rondo.AllToAll(t.ctx, t.g, dst, src, t.opts...) }
	t.trial.start = func() *rondo.Handle { return rondo.StartAllToAll(t.ctx, t.g, dst, src, t.opts...) }
}
