package partitioned_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/parts"
	"github.com/rondo-go/rondo/tests/internal/jobs"
)

func TestAnyMembersGiveTheSerialBits(t *testing.T) {
	for _, shape := range []struct{ workers, replicas, parts int }{
		{1, 1, 13}, {2, 1, 13}, {3, 1, 13}, {4, 1, 64}, {2, 3, 13}, {1, 4, 7}, {5, 1, 3}, {3, 1, 1}, {9, 1, 100},
	} {
		bubble(t, fmt.Sprintf("%+v", shape), func(t *testing.T) {
			succeeds(t, swarm{parts: shape.parts, steps: 10}.start(t, shape.workers, nil, rondo.WithReplicas(shape.replicas)))
		})
	}
}

func TestTheTotalIsThatOfReduceShards(t *testing.T) {
	const count = 37
	share := func(part int) float64 { return 1 / float64(1+part*part*part) }
	jobs.Run(t, 3, func(ctx context.Context, g *rondo.Group) error {
		step := func(_ context.Context, p *parts.Part[struct{}, struct{}, float64]) (float64, error) {
			return share(p.Index), nil
		}
		got, err := parts.Run(ctx, g, parts.Program[struct{}, struct{}, float64]{
			Parts: count, Init: step, Step: step, Combine: uneven, Done: func(int, float64) bool { return true },
		})
		if err != nil {
			return err
		}
		want := []float64{0}
		op := rondo.NewOp("uneven", 1, func(dst, a, b []float64) { dst[0] = uneven(a[0], b[0]) })
		_, err = rondo.ReduceShards(ctx, g, want, count, op, func(_ context.Context, shard int, out []float64) error {
			out[0] = share(shard)
			return nil
		})
		if got.Total != want[0] || got.Steps != 1 {
			t.Errorf("got %+v, want a total of %v after 1 step", got, want[0])
		}
		return err
	})
}

func TestTypesOfNoSizeStillCount(t *testing.T) {
	type nothing = struct{}
	type part = parts.Part[nothing, nothing, nothing]
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		var lengths []int
		step := func(_ context.Context, p *part) (nothing, error) {
			for _, tokens := range p.Inbox() {
				p.State = append(p.State, tokens...)
			}
			p.Send(1-p.Index, make([]nothing, 1+p.Index)...)
			return nothing{}, nil
		}
		_, err := parts.Run(ctx, g, parts.Program[nothing, nothing, nothing]{
			Parts: 2, Init: step, Step: step, Done: func(step int, _ nothing) bool { return step == 3 },
			Visit: func(_ int, state []nothing) error {
				lengths = append(lengths, len(state))
				return nil
			},
		})
		if fmt.Sprint(lengths) != "[6 3]" {
			t.Errorf("the states have the lengths %v, want [6 3]", lengths)
		}
		return err
	})
}

func TestSubgroupsRunTheirOwnProgramsOneAfterAnother(t *testing.T) {
	jobs.Run(t, 5, func(ctx context.Context, g *rondo.Group) error {
		half, _, err := rondo.Split(ctx, g, g.Rank()%2, -g.Rank())
		if err != nil {
			return err
		}
		if err := (swarm{parts: 5 + g.Rank()%2, steps: 4 + g.Rank()%2}).solve(ctx, half, nil); err != nil {
			return err
		}
		return small.solve(ctx, g, nil)
	})
}
