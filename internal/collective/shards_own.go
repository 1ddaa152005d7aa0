package collective

import (
	"context"
	"math"

	"github.com/rondo-go/rondo/topology"
)

// ownShards is the kind of the call that only deals. It takes the last number, out of the way of the listed kinds.
const ownShards Kind = math.MaxUint8

func init() {
	kinds[ownShards] = traits{name: "OwnShards", collective: topology.Barrier, byRank: true}
}

// OwnShards deals shards as the other shard calls do, and returns this member's in ascending order.
func (g *Group) OwnShards(ctx context.Context, shards int, o Options) ([]int, Result, error) {
	d := dealing{ctx: ctx, g: g, kind: ownShards, options: o, shards: shards, work: noWork{}}
	result, err := d.run()
	if err != nil {
		return nil, result, err
	}
	own := make([]int, 0, d.hand.own.Len())
	for _, run := range d.hand.own {
		for shard := run.Lo; shard < run.Hi; shard++ {
			own = append(own, shard)
		}
	}
	return own, result, nil
}

// noWork computes nothing, and ends with a barrier so that all members record the deal or none does.
type noWork struct{}

func (noWork) check(*Call, int)        {}
func (noWork) finish(c *Call, _ *hand) { c.barrier() }
