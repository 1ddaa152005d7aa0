package calls_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/topology"
)

// int8Block is how many elements share a scale.
const int8Block = 128

var toInt8 = rondo.Compress(tensor.TypeInt8)

// gradient returns a member's input, in which the magnitudes differ widely from block to block.
func gradient(id rondo.ID, length int) []float32 {
	r, x := rand.New(rand.NewPCG(2, uint64(id))), make([]float32, length)
	for i := range x {
		x[i] = float32(math.Ldexp(r.NormFloat64()+float64(i/int8Block%2*4), i/int8Block%7*10-30))
	}
	return x
}

// roundings returns how often an algorithm may round an input on its way to the result,
// as docs/internals/compression.md has it.
func roundings(algorithm topology.Algorithm, members int) int {
	if slices.Contains([]topology.Algorithm{topology.Tree, topology.Doubling, topology.Halving}, algorithm) {
		return 1 + bits.Len(uint(members-1))
	}
	return members
}

// withinBound holds a sum or mean of the contributors' gradients to the documented bound.
func withinBound(got []float32, contributors []rondo.ID, op rondo.Op, algorithm topology.Algorithm) error {
	share := 1.0
	if op == rondo.Mean {
		share /= float64(len(contributors))
	}
	exact, peaks := make([]float64, len(got)), make([]float64, len(got)/int8Block+1)
	for _, id := range contributors {
		input := gradient(id, len(got))
		for i, x := range input {
			exact[i] += share * float64(x)
			if i%int8Block == 0 {
				block := input[i:min(i+int8Block, len(input))]
				peaks[i/int8Block] += share * float64(max(slices.Max(block), -slices.Min(block)))
			}
		}
	}
	growth := math.Pow(1+1.0/253, float64(roundings(algorithm, len(contributors)))) - 1
	for i, x := range got {
		if bound := growth * peaks[i/int8Block]; !(math.Abs(float64(x)-exact[i]) <= bound) {
			return fmt.Errorf("%v by %v: element %d of %d is %v, want %v ± %v", op, algorithm, i, len(got), x, exact[i], bound)
		}
	}
	return nil
}

// sameAsRankZero compares bits through the group, so that it works between processes too.
func sameAsRankZero(ctx context.Context, g *rondo.Group, x []float32) error {
	first := bitsOf(x)
	return errors.Join(check.Err(rondo.Broadcast(ctx, g, first, 0)), check.Equal(bitsOf(x), first))
}

// inEveryForm makes one 8-bit all-reduce out of place, in place, fused and in the background, which must all give the same bits.
func inEveryForm(ctx context.Context, g *rondo.Group, length int, op rondo.Op, algorithm topology.Algorithm) error {
	opts := []rondo.CallOption{toInt8, rondo.Using(algorithm)}
	src, dst := gradient(g.ID(), length), make([]float32, length)
	inPlace, fused, started := slices.Clone(src), slices.Clone(src), slices.Clone(src)
	pieces := [][]float32{fused[:length/7], nil, fused[length/7 : length/2], fused[length/2:]}
	return errors.Join(
		check.Err(rondo.AllReduce(ctx, g, dst, src, op, opts...)),
		check.Err(rondo.AllReduce(ctx, g, inPlace, inPlace, op, opts...)),
		check.Err(rondo.AllReduceFused(ctx, g, pieces, op, opts...)),
		check.Err(rondo.StartAllReduce(ctx, g, started, started, op, opts...).Wait()),
		check.Equal(src, gradient(g.ID(), length)),
		check.Equal(inPlace, dst), check.Equal(fused, dst), check.Equal(started, dst),
		withinBound(dst, g.Members(), op, algorithm), sameAsRankZero(ctx, g, dst))
}

func int8Sweep(ctx context.Context, g *rondo.Group) error {
	for i, algorithm := range topology.Algorithms() {
		for j, length := range []int{0, 1, 127, 128, 129, 1000, 5003} {
			if err := inEveryForm(ctx, g, length, []rondo.Op{rondo.Sum, rondo.Mean}[(i+j)%2], algorithm); err != nil {
				return fmt.Errorf("%d elements by %v: %w", length, algorithm, err)
			}
		}
	}
	return nil
}

func TestInt8IsIdenticalAndWithinItsBound(t *testing.T) {
	for _, l := range []struct{ workers, replicas, chunk int }{{1, 1, 64}, {2, 1, 64}, {3, 1, 512 << 10}, {7, 1, 300}, {2, 4, 1000}} {
		t.Run(fmt.Sprintf("%+v", l), func(t *testing.T) {
			jobs.Run(t, l.workers, int8Sweep, rondo.WithReplicas(l.replicas), rondo.WithChunkSize(l.chunk))
		})
	}
}

func TestInt8TakesBuffersOfManyBlocks(t *testing.T) {
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		return inEveryForm(ctx, g, 600_001, rondo.Mean, topology.Auto)
	}, rondo.WithReplicas(2), rondo.WithChunkSize(64<<10))
}

var int8Worker = jobs.Program("int8", func(ctx context.Context, g *rondo.Group, _ []int) error { return int8Sweep(ctx, g) })

// One worker does without vector instructions, as if it had another processor.
func TestInt8OnEveryTransport(t *testing.T) {
	for _, transport := range jobs.Transports() {
		t.Run(transport, func(t *testing.T) {
			job := procs.NewJob(t, 3, int8Worker, jobs.Patient, "RONDO_TRANSPORT="+transport, "RONDO_CHUNK_SIZE=700")
			job.StartFounder(0)
			job.StartFounder(1, "GODEBUG=cpu.all=off")
			job.StartFounder(2)
			job.Succeeds()
		})
	}
}

func TestInt8SendsAQuarterOfTheBytes(t *testing.T) {
	sent := func(opts ...rondo.CallOption) float64 {
		registry := prometheus.NewRegistry()
		var total float64
		jobs.Run(t, 4, func(ctx context.Context, g *rondo.Group) error {
			x := gradient(g.ID(), 1<<16)
			_, err := rondo.AllReduce(ctx, g, x, x, rondo.Sum, append(opts, rondo.Using(topology.Ring))...)
			if g.Rank() == 0 {
				total = seriesOf(t, registry)["rondo_sent_bytes_total{}"]
			}
			return err
		}, rondo.WithMetrics(registry))
		return total
	}
	if plain, compressed := sent(), sent(toInt8); plain != 6*4<<16 || compressed != plain*132/512 {
		t.Errorf("sent %v bytes with compression and %v without", compressed, plain)
	}
}

func TestInt8WithAwkwardValues(t *testing.T) {
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	negativeZero := math.Float32frombits(1 << 31)
	// Each case has a block, whose first element differs by rank. All the other elements are zeros.
	cases := []struct {
		inputs    [2]float32
		sum, mean float32
	}{
		{[2]float32{1, nan}, nan, nan},
		{[2]float32{0.1, 0.1}, 0.2, 0.1},
		{[2]float32{-inf, 1}, nan, nan},
		{[2]float32{negativeZero, negativeZero}, 0, 0},
		{[2]float32{math.MaxFloat32, math.MaxFloat32}, nan, math.MaxFloat32},
		{[2]float32{-math.MaxFloat32, 0}, -math.MaxFloat32, -math.MaxFloat32 / 2},
		{[2]float32{1e-40, 0x1p-121}, 0, 0},
		{[2]float32{0x1p-120, 0x1p-120}, 0x1p-119, 0x1p-120},
		{[2]float32{5, -5}, 0, 0},
	}
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		var src, wantSum, wantMean []float32
		for _, c := range cases {
			src = append(src, append([]float32{c.inputs[g.Rank()]}, make([]float32, int8Block-1)...)...)
			wantSum = append(wantSum, blockOf(c.sum)...)
			wantMean = append(wantMean, blockOf(c.mean)...)
		}
		sum, mean := make([]float32, len(src)), make([]float32, len(src))
		return errors.Join(
			check.Err(rondo.AllReduce(ctx, g, sum, src, rondo.Sum, toInt8)), check.Equal(bitsOf(sum), bitsOf(wantSum)),
			check.Err(rondo.AllReduce(ctx, g, mean, src, rondo.Mean, toInt8)), check.Equal(bitsOf(mean), bitsOf(wantMean)))
	})
}

// blockOf returns a number followed by zeros, or else a block of NaNs.
func blockOf(first float32) []float32 {
	if math.IsNaN(float64(first)) {
		return slices.Repeat([]float32{math.Float32frombits(0x7fc00000)}, int8Block)
	}
	return append([]float32{first}, make([]float32, int8Block-1)...)
}

func TestInt8RefusesOtherOpsAndTypes(t *testing.T) {
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		x, wide, narrow := gradient(g.ID(), 300), []float64{1}, []int8{1}
		refused := func(op rondo.Op, phrases ...string) error {
			return check.Failed(check.Err(rondo.AllReduce(ctx, g, x, x, op, toInt8)), rondo.ErrInvalid, phrases...)
		}
		other := []rondo.CallOption{toInt8, rondo.Compress(tensor.TypeFloat16)}[g.Rank()]
		return errors.Join(
			refused(rondo.Max, "under max", "use Sum or Mean"), refused(rondo.Min, "under min"), refused(rondo.Prod, "under prod"),
			refused(rondo.NewOp("first", 1, keepFirst), "built-in op"),
			check.Failed(check.Err(rondo.AllReduce(ctx, g, wide, wide, rondo.Sum, toInt8)), rondo.ErrInvalid, "float64 to int8"),
			check.Failed(check.Err(rondo.AllReduce(ctx, g, narrow, narrow, rondo.Sum, toInt8)), rondo.ErrInvalid, "int8 to int8"),
			check.Failed(check.Err(rondo.Reduce(ctx, g, x, x, rondo.Sum, 0, toInt8)), rondo.ErrInvalid, "only an all-reduce"),
			check.Failed(check.Err(rondo.AllReduce(ctx, g, x, x, rondo.Sum, other)), rondo.ErrMismatch, "compressed to int8"),
			check.Equal(x, gradient(g.ID(), 300)))
	})
}
