// Package bench times collectives in the manner of nccl-tests.
package bench

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tensor"
)

// Plan says what to measure.
type Plan struct {
	Collective string // one of Collectives
	Type       tensor.DType
	Op         rondo.Op
	// Sizes are those of a rank's larger buffer, in bytes, ascending.
	Sizes              []int
	Iterations, Warmup int
	Check              bool
	// Root is the rank of the root, for the calls that have one.
	Root    int
	Average Average
}

// Average says how the ranks' times become one.
type Average int

// The averages.
const (
	Slowest Average = iota
	Fastest
	Mean
	RankZero
)

// combine leaves the average in every rank's seconds.
func (a Average) combine(ctx context.Context, g *rondo.Group, seconds []float64) (rondo.Result, error) {
	if a == RankZero {
		return rondo.Broadcast(ctx, g, seconds, 0)
	}
	return rondo.AllReduce(ctx, g, seconds, seconds, map[Average]rondo.Op{Slowest: rondo.Max, Fastest: rondo.Min, Mean: rondo.Mean}[a])
}

// Row is the measurement of one size. Its JSON form may only gain fields.
type Row struct {
	Collective string  `json:"collective"`
	Ranks      int     `json:"ranks"`
	Size       int     `json:"size"`
	Count      int     `json:"count"`
	Type       string  `json:"type"`
	Op         string  `json:"redop"`
	OutOfPlace *Timing `json:"out_of_place"`
	// InPlace is nil for a call that has only one form.
	InPlace *Timing `json:"in_place"`
	// Root is left out while it is rank 0.
	Root int `json:"root,omitempty"`
}

// Timing is the mean time of a call on the slowest rank, unless the plan has another Average.
type Timing struct {
	Microseconds float64 `json:"time_us"`
	AlgBW        float64 `json:"algbw_gbps"`
	BusBW        float64 `json:"busbw_gbps"`
	// Wrong counts elements on all ranks. It is nil if they were not checked.
	Wrong *int64 `json:"wrong"`
}

var runners = map[tensor.DType]func(context.Context, *rondo.Group, Plan, func(Row) error) error{
	tensor.TypeInt8: run[int8], tensor.TypeInt16: run[int16], tensor.TypeInt32: run[int32], tensor.TypeInt64: run[int64],
	tensor.TypeUint8: run[uint8], tensor.TypeUint16: run[uint16], tensor.TypeUint32: run[uint32], tensor.TypeUint64: run[uint64],
	tensor.TypeFloat16: run[tensor.Float16], tensor.TypeBFloat16: run[tensor.BFloat16],
	tensor.TypeFloat32: run[float32], tensor.TypeFloat64: run[float64],
}

// Run carries out the plan, and gives each row to report.
func (p Plan) Run(ctx context.Context, g *rondo.Group, report func(Row) error) error {
	if runners[p.Type] == nil {
		return fmt.Errorf("cannot measure %v: choose a numeric type", p.Type)
	}
	return runners[p.Type](ctx, g, p, report)
}

func run[T number](ctx context.Context, g *rondo.Group, p Plan, report func(Row) error) (err error) {
	c := collectives[slices.Index(Collectives(), p.Collective)]
	pieces, width := 1, p.Type.Size()
	if c.wideIn || c.wideOut {
		pieces = g.Size()
	}
	if c.name == "barrier" {
		p.Sizes = []int{0}
	}
	first, second := make([]T, slices.Max(p.Sizes)/width), make([]T, slices.Max(p.Sizes)/width)
	for _, size := range p.Sizes {
		t := &trial[T]{collective: c, g: g, op: p.Op, root: p.Root, count: size / width / pieces}
		total := t.count * pieces
		row := Row{Collective: c.name, Ranks: g.Size(), Size: total * width, Count: t.count, Type: p.Type.String(), Op: "none", Root: p.Root}
		if c.reduces {
			row.Op = p.Op.String()
		}
		if row.OutOfPlace, err = t.measure(ctx, p, first[:total], second[:total]); err == nil && c.inPlace {
			row.InPlace, err = t.measure(ctx, p, first[:total], first[:total])
		}
		if err == nil {
			err = report(row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// narrow returns this rank's piece of a buffer, unless all of it is wanted.
func (t *trial[T]) narrow(buf []T, wide bool) []T {
	if wide || len(buf) == t.count {
		return buf
	}
	return buf[t.g.Rank()*t.count:][:t.count]
}

func (t *trial[T]) measure(ctx context.Context, p Plan, dst, src []T) (*Timing, error) {
	t.dst, t.src = t.narrow(dst, t.wideOut), t.narrow(src, t.wideIn)
	ranks, call := t.g.Size(), t.call(ctx)
	var err error
	repeat := func(times int, call func() (rondo.Result, error)) {
		for i := 0; i < times && err == nil; i++ {
			if _, err = call(); err == nil && t.g.Size() != ranks {
				err = fmt.Errorf("%d of %d ranks remain, so the figures would mislead", t.g.Size(), ranks)
			}
		}
	}
	t.reset()
	repeat(p.Warmup, call)
	repeat(1, func() (rondo.Result, error) { return rondo.Barrier(ctx, t.g) })
	began := time.Now()
	repeat(p.Iterations, call)
	seconds := []float64{time.Since(began).Seconds() / float64(p.Iterations)}
	repeat(1, func() (rondo.Result, error) { return p.Average.combine(ctx, t.g, seconds) })
	algbw := float64(len(dst)*p.Type.Size()) / seconds[0] / 1e9
	timing := &Timing{Microseconds: seconds[0] * 1e6, AlgBW: algbw, BusBW: algbw * t.traffic(float64(ranks))}
	if p.Check && err == nil {
		t.reset()
		repeat(1, call)
		wrong := []int64{t.wrong()}
		repeat(1, func() (rondo.Result, error) { return rondo.AllReduce(ctx, t.g, wrong, wrong, rondo.Sum) })
		timing.Wrong = &wrong[0]
	}
	return timing, err
}
