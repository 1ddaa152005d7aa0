package collective

import "context"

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
