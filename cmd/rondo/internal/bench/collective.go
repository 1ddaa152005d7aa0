package bench

import (
	"cmp"
	"context"
	"slices"

	"github.com/rondo-go/rondo"
)

// collective is the shape of a call. A buffer holds one piece or, if wide, one
// for each rank.
type collective struct {
	name             string
	wideIn, wideOut  bool
	reduces, inPlace bool
	rooted           bool
	// traffic is what nccl-tests multiplies algbw by, to get busbw.
	traffic func(ranks float64) float64
}

func once(float64) float64        { return 1 }
func allButOwn(n float64) float64 { return (n - 1) / n }
func twice(n float64) float64     { return 2 * allButOwn(n) }

var collectives = []collective{
	{name: "all-reduce", reduces: true, inPlace: true, traffic: twice},
	{name: "reduce-shards", reduces: true, traffic: twice},
	{name: "reduce", rooted: true, reduces: true, inPlace: true, traffic: once},
	{name: "scan", reduces: true, inPlace: true, traffic: once},
	{name: "exclusive-scan", reduces: true, inPlace: true, traffic: once},
	{name: "reduce-scatter", wideIn: true, reduces: true, inPlace: true, traffic: allButOwn},
	{name: "broadcast", rooted: true, traffic: once},
	{name: "scatter", rooted: true, wideIn: true, inPlace: true, traffic: allButOwn},
	{name: "gather", rooted: true, wideOut: true, inPlace: true, traffic: allButOwn},
	{name: "all-gather", wideOut: true, inPlace: true, traffic: allButOwn},
	{name: "all-to-all", wideIn: true, wideOut: true, inPlace: true, traffic: allButOwn},
	{name: "send-recv", traffic: once},
	{name: "barrier", traffic: once},
}

// Collectives lists the names of the calls that can be measured.
func Collectives() (names []string) {
	for _, c := range collectives {
		names = append(names, c.name)
	}
	return names
}

// trial is one call on one rank, with its buffers.
type trial[T number] struct {
	collective
	g        *rondo.Group
	op       rondo.Op
	root     int
	count    int // elements in a piece
	dst, src []T
}

// call returns the function that makes the call.
func (t *trial[T]) call(ctx context.Context) func() (rondo.Result, error) {
	g, dst, src, op, rank, n := t.g, t.dst, t.src, t.op, t.g.Rank(), t.g.Size()
	dsts, srcs := slices.Collect(slices.Chunk(dst, max(t.count, 1))), slices.Collect(slices.Chunk(src, max(t.count, 1)))
	if t.count == 0 {
		dsts, srcs = make([][]T, n), make([][]T, n)
	}
	type result = rondo.Result
	return map[string]func() (result, error){
		"all-reduce":     func() (result, error) { return rondo.AllReduce(ctx, g, dst, src, op) },
		"reduce-shards":  func() (result, error) { return rondo.ReduceShards(ctx, g, dst, n, op, t.shard) },
		"reduce":         func() (result, error) { return rondo.Reduce(ctx, g, dst, src, op, t.root) },
		"scan":           func() (result, error) { return rondo.Scan(ctx, g, dst, src, op) },
		"exclusive-scan": func() (result, error) { return rondo.ExclusiveScan(ctx, g, dst, src, op) },
		"reduce-scatter": func() (result, error) { return rondo.ReduceScatter(ctx, g, dst, src, op) },
		"broadcast":      func() (result, error) { return rondo.Broadcast(ctx, g, t.output(), t.root) },
		"scatter":        func() (result, error) { return rondo.Scatter(ctx, g, dst, src, t.root) },
		"gather":         func() (result, error) { return rondo.Gather(ctx, g, dsts, src, t.root) },
		"all-gather":     func() (result, error) { return rondo.AllGather(ctx, g, dsts, src, rondo.EqualLengths()) },
		"all-to-all":     func() (result, error) { return rondo.AllToAll(ctx, g, dsts, srcs, rondo.EqualLengths()) },
		"barrier":        func() (result, error) { return rondo.Barrier(ctx, g) },
		"send-recv": func() (result, error) {
			sending := rondo.StartSend(ctx, g, src, (rank+1)%n, 0)
			res, err := rondo.Recv(ctx, g, dst, (rank+n-1)%n, 0)
			_, sendErr := sending.Wait()
			return res, cmp.Or(err, sendErr)
		},
	}[t.name]
}

// shard is asked for one shard on each rank, so that the work is an all-reduce's.
func (t *trial[T]) shard(_ context.Context, _ int, out []T) error {
	copy(out, t.src)
	return nil
}

// output is the part of this rank's memory that the call defines.
func (t *trial[T]) output() []T {
	switch root := t.g.Rank() == t.root; {
	case t.name == "broadcast" && root:
		return t.src
	case t.name == "exclusive-scan" && t.g.Rank() == 0, (t.name == "reduce" || t.name == "gather") && !root:
		return nil
	}
	return t.dst
}

// sources says which inputs make up a piece of the output: the given piece of
// the ranks from first to last.
func (t *trial[T]) sources(piece int) (first, last, theirPiece int) {
	rank, n := t.g.Rank(), t.g.Size()
	if t.wideIn {
		theirPiece = rank
	}
	switch {
	case t.name == "scan":
		last = rank
	case t.name == "exclusive-scan":
		last = rank - 1
	case t.name == "send-recv":
		first, last = (rank+n-1)%n, (rank+n-1)%n
	case t.reduces:
		last = n - 1
	case t.wideOut:
		first, last = piece, piece
	case t.rooted:
		first = t.root
		last = t.root
	}
	return first, last, theirPiece
}
