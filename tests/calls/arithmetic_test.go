package calls_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/reference"
	"github.com/rondo-go/rondo/topology"
)

func TestCallsTakeTheMeanOfLargeHalves(t *testing.T) {
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		half, single := []tensor.Float16{tensor.ToFloat16(40000)}, []float32{40000}
		return errors.Join(
			check.Err(rondo.AllReduce(ctx, g, half, half, rondo.Mean)),
			check.Err(rondo.AllReduce(ctx, g, single, single, rondo.Mean, rondo.Compress(tensor.TypeFloat16))),
			check.Equal([]float32{half[0].Float32(), single[0]}, []float32{40000, 40000}))
	})
}

func TestCallsRefuseTheMeanOfIntegers(t *testing.T) {
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		x := []int32{int32(g.Rank())}
		_, err := rondo.AllReduce(ctx, g, x, x, rondo.Mean)
		return errors.Join(check.Failed(err, nil, "mean of int32", "use Sum"), check.Equal(x, []int32{int32(g.Rank())}), reference.StillWorks(ctx, g, 2))
	})
}

func TestCallsSpreadANaNFromAnyRank(t *testing.T) {
	jobs.Run(t, 4, func(ctx context.Context, g *rondo.Group) error {
		return errors.Join(
			spreadNaN(ctx, g, func(x float32) float32 { return x }, func(x float32) float32 { return x }),
			spreadNaN(ctx, g, func(x float32) float64 { return float64(x) }, func(x float64) float32 { return float32(x) }),
			spreadNaN(ctx, g, tensor.ToFloat16, tensor.Float16.Float32),
			spreadNaN(ctx, g, tensor.ToBFloat16, tensor.BFloat16.Float32))
	})
}

// spreadNaN has the NaN of element i on rank i%5, so every fifth has none.
// The length reaches both a kernel's vector loop and its tail.
func spreadNaN[T rondo.Element](ctx context.Context, g *rondo.Group, narrow func(float32) T, widen func(T) float32) error {
	src, dst := slices.Repeat([]T{narrow(float32(g.Rank() + 1))}, 333), make([]T, 333)
	for i := g.Rank(); i < len(src); i += 5 {
		src[i] = narrow(float32(math.NaN()))
	}
	for _, algorithm := range topology.Algorithms() {
		for i, op := range []rondo.Op{rondo.Min, rondo.Max} {
			if _, err := rondo.AllReduce(ctx, g, dst, src, op, rondo.Using(algorithm)); err != nil {
				return err
			}
			for j, x := range dst {
				if got := float64(widen(x)); math.IsNaN(got) == (j%5 == 4) || j%5 == 4 && got != float64(1+3*i) {
					return fmt.Errorf("%v of %T on %v: element %d is %v", op, x, algorithm, j, got)
				}
			}
		}
	}
	return nil
}

func bitsOf(x []float32) []uint32 {
	bits := make([]uint32, len(x))
	for i := range x {
		bits[i] = math.Float32bits(x[i])
	}
	return bits
}

func TestCallsGiveTheSameBitsWhateverTheTiming(t *testing.T) {
	var agreement check.Agreement
	for run := range 6 {
		jobs.Run(t, 3, func(ctx context.Context, g *rondo.Group) error {
			for _, algorithm := range topology.Algorithms() {
				var bufs [][]float32
				for i, length := range []int{1, 700, 0, 33, 5000} {
					bufs = append(bufs, slices.Repeat([]float32{[]float32{1e8, 1, -1e8}[(g.Rank()+i)%3]}, length))
				}
				time.Sleep(time.Duration((g.Rank()*(1+run/3)+run)%3) * time.Millisecond) // Each order of arrival in turn.
				_, err := rondo.AllReduceFused(ctx, g, bufs, rondo.Sum, rondo.Using(algorithm))
				if err := errors.Join(err, agreement.On(algorithm.String(), bitsOf(slices.Concat(bufs...)))); err != nil {
					return err
				}
			}
			return nil
		}, rondo.WithChunkSize(1024))
	}
}

func noise(seed, length int) []float32 {
	r, x := rand.New(rand.NewPCG(1, uint64(seed))), make([]float32, length)
	for i := range x {
		x[i] = 1 + r.Float32()
	}
	return x
}

func TestCallsCompressedAreCloseAndIdentical(t *testing.T) {
	const workers, length = 5, 5003
	mean := make([]float64, length)
	for id := range workers {
		for i, x := range noise(id, length) {
			mean[i] += float64(x) / workers
		}
	}
	for wire, ulp := range map[tensor.DType]float64{tensor.TypeFloat16: 0x1p-10, tensor.TypeBFloat16: 0x1p-7} {
		var agreement check.Agreement
		jobs.Run(t, workers, func(ctx context.Context, g *rondo.Group) error {
			for _, algorithm := range topology.Algorithms() {
				plain, fused := make([]float32, length), noise(g.Rank(), length)
				opts := []rondo.CallOption{rondo.Using(algorithm), rondo.Compress(wire)}
				err := errors.Join(
					check.Err(rondo.AllReduce(ctx, g, plain, fused, rondo.Mean, opts...)),
					check.Err(rondo.AllReduceFused(ctx, g, [][]float32{fused[:7], fused[7:3000], fused[3000:]}, rondo.Mean, opts...)),
					check.Equal(fused, plain), agreement.On(algorithm.String(), bitsOf(plain)))
				if err != nil {
					return err
				}
				for i, got := range plain {
					// Values from 1 to 2 that came in the narrow type are multiples of its ulp.
					if math.Abs(float64(got)-mean[i]) > workers*ulp || got > 1 && math.Mod(float64(got), ulp) != 0 {
						return fmt.Errorf("%v on %v: element %d is %v, want %v", wire, algorithm, i, got, mean[i])
					}
				}
			}
			return check.Failed(check.Err(rondo.Scan(ctx, g, []float32{}, nil, rondo.Sum, rondo.Compress(wire))), nil, "only an all-reduce")
		}, rondo.WithChunkSize(512))
	}
}
