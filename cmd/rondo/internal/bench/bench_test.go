package bench

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tensor"
)

const ranks = 3

func rowsOf(t *testing.T, plans ...Plan) (rows []Row) {
	rondotest.Run(t, 1, func(ctx context.Context, g *rondo.Group) error {
		for _, p := range plans {
			p.Sizes, p.Iterations, p.Check = []int{0, 6000}, 1, true
			if err := p.Run(ctx, g, func(row Row) error {
				if g.Rank() == 0 {
					rows = append(rows, row)
				}
				return nil
			}); err != nil {
				return err
			}
		}
		return nil
	}, rondo.WithReplicas(ranks))
	return rows
}

func TestEveryCallTypeAndOpChecksOut(t *testing.T) {
	var plans []Plan
	for _, name := range Collectives() {
		plans = append(plans, Plan{Collective: name, Type: tensor.TypeFloat32, Op: rondo.Sum})
	}
	for dtype := range runners {
		ops := []rondo.Op{rondo.Sum, rondo.Prod, rondo.Min, rondo.Max, rondo.Mean}
		if !strings.Contains(dtype.String(), "float") {
			ops = append(ops[:4], rondo.And, rondo.Or, rondo.Xor)
		}
		for _, op := range ops {
			plans = append(plans, Plan{Collective: "all-reduce", Type: dtype, Op: op})
		}
	}
	rows := rowsOf(t, plans...)
	if len(rows) != 2*len(plans)-1 { // A barrier has one size.
		t.Fatalf("%d plans gave %d rows", len(plans), len(rows))
	}
	for _, row := range rows {
		if row.OutOfPlace.Wrong == nil || row.Wrong() != 0 {
			t.Errorf("%s: %v", row.Collective, row)
		}
	}
}

func TestAWrongOpIsCounted(t *testing.T) {
	first := rondo.NewOp("first", 1, func(dst, a, _ []int32) { copy(dst, a) })
	if row := rowsOf(t, Plan{Collective: "all-reduce", Type: tensor.TypeInt32, Op: first})[1]; row.Wrong() != 2*ranks*1500 {
		t.Fatalf("got %v", row)
	}
}

func TestColumnsAndBandwidthsFollowNCCLTests(t *testing.T) {
	row := rowsOf(t, Plan{Collective: "all-reduce", Type: tensor.TypeFloat64, Op: rondo.Max})[1]
	timing := row.InPlace
	if math.Abs(timing.AlgBW*timing.Microseconds-6) > 1e-9 || math.Abs(timing.BusBW/timing.AlgBW-4.0/3) > 1e-9 {
		t.Errorf("got %+v", timing)
	}
	heading, fields := strings.Join(strings.Fields(row.Heading()), " "), strings.Fields(row.String())
	if !strings.Contains(heading, "size count type redop time algbw busbw #wrong time algbw busbw #wrong") ||
		len(fields) != 12 || !slices.Equal(fields[:4], []string{"6000", "750", "float64", "max"}) {
		t.Errorf("got\n%s%v", row.Heading(), row)
	}
}

func TestEachAverageCombinesTheRanksTimes(t *testing.T) {
	rondotest.Run(t, 1, func(ctx context.Context, g *rondo.Group) error {
		for average, want := range []float64{Slowest: 9, Fastest: 1, Mean: 4, RankZero: 2} {
			seconds := []float64{[]float64{2, 9, 1}[g.Rank()]}
			if _, err := Average(average).combine(ctx, g, seconds); err != nil || seconds[0] != want {
				t.Errorf("average %d is %v, %v; want %v", average, seconds[0], err, want)
			}
		}
		return nil
	}, rondo.WithReplicas(ranks))
}
