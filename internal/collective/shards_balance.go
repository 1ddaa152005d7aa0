package collective

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/rondo-go/rondo/internal/shardtree"
)

// In a balanced call the members meet in rounds while they compute. Each reports its pace and offers shards that it has
// not begun, and all work out the same new deal from the reports. A goroutine of its own makes those calls, so that a member
// in a long shard holds nobody up.
const (
	// The pause between rounds is this fraction of the time so far. That bounds both what a late round loses, and the
	// number of rounds to about 20 for each tenfold in time.
	pauseFraction = 8
	minPause      = 250 * time.Microsecond
)

// divisibleWork can be computed one shard at a time, in any order.
type divisibleWork interface {
	computed() shardtree.Set
	add(shard int) error
}

// A report is what a member says in a round.
type report struct {
	busy    time.Duration // Until it has finished the shards that it does not offer.
	pace    time.Duration // For one shard; 0 if unknown.
	pause   time.Duration // Since the round before.
	unbegun int
	offer   shardtree.Set
}

func (r report) encode() (list numbers) {
	list.put(int64(r.busy), int64(r.pace), int64(r.pause), int64(r.unbegun))
	list.putSet(r.offer)
	return list
}

func decodeReport(list numbers, shards int) (r report, err error) {
	in := numberReader{rest: list}
	r.busy = time.Duration(in.next(math.MaxInt64))
	r.pace = time.Duration(in.next(math.MaxInt64))
	r.pause = time.Duration(in.next(math.MaxInt64))
	r.unbegun = int(in.next(maxShards))
	r.offer = in.set(shards)
	return r, in.err
}

// balance computes this member's shards while rounds move others to where they will be done soonest. If the last shard
// fails, it leaves that to c.
func (d *dealing) balance(c *Call) error {
	work, divisible := d.work.(divisibleWork)
	if !d.options.Balanced || !divisible || len(c.seen.Members) == 1 {
		return nil
	}
	b := newBacklog(d.hand.own.Minus(work.computed()), d.pace)
	outcome := make(chan error, 1)
	go func() {
		defer b.close()
		outcome <- d.holdRounds(c, b)
	}()
	b.work(work.add)
	if err := <-outcome; err != nil {
		return err
	}
	d.pace = b.lastPace()
	if b.failure != nil {
		c.fail(b.failure)
		return d.make(c)
	}
	return nil
}

// holdRounds returns once no member has a shard that it has not begun.
func (d *dealing) holdRounds(c *Call, b *backlog) error {
	// The first round only waits for all to arrive. That may take long, so no member gives up any work for it.
	if _, err := d.pool(c, "balancing", nil, nil); err != nil {
		return err
	}
	start := time.Now()
	var roundTook time.Duration
	for {
		pause := max(time.Since(start)/pauseFraction, minPause)
		select {
		case <-time.After(pause):
		case <-b.idle:
		}
		abandoned, failure := b.state()
		if abandoned {
			return nil // Nobody is left to hear of it, and the others will see this replica die.
		}
		own := b.offer(pause + roundTook)
		own.pause = pause
		began := time.Now()
		lists, err := d.pool(c, "balancing", own.encode(), failure)
		if err != nil {
			return err
		}
		roundTook = time.Since(began)
		if over, err := d.settleRound(lists, c.seen.Rank, b); over || err != nil {
			return err
		}
	}
}

// settleRound deals out what the members have offered, and reports whether this round was the last.
func (d *dealing) settleRound(lists []numbers, rank int, b *backlog) (last bool, err error) {
	reports, offers := make([]report, len(lists)), make([]shardtree.Set, len(lists))
	var pause time.Duration
	unbegun := 0
	for i, list := range lists {
		if reports[i], err = decodeReport(list, d.shards); err != nil {
			return false, err
		}
		offers[i] = reports[i].offer
		pause = max(pause, reports[i].pause)
		unbegun += reports[i].unbegun
	}
	dealt := shardtree.Rebalance(loadsOf(reports), offers, d.able, int64(pause))
	b.receive(dealt[rank])
	if !slices.EqualFunc(dealt, offers, slices.Equal) {
		deal := &shardtree.Deal{Shards: d.shards, Members: d.deal.Members}
		for i, share := range d.deal.Shares {
			deal.Shares = append(deal.Shares, share.Minus(offers[i]).Union(dealt[i]))
		}
		d.setDeal(deal, rank)
	}
	return unbegun == 0, nil
}

// loadsOf takes a member whose pace is unknown to be as fast as the median of the others.
func loadsOf(reports []report) []shardtree.Load {
	var paces []time.Duration
	for _, r := range reports {
		if r.pace > 0 {
			paces = append(paces, r.pace)
		}
	}
	usual := time.Duration(1)
	if slices.Sort(paces); len(paces) > 0 {
		usual = paces[len(paces)/2]
	}
	loads := make([]shardtree.Load, len(reports))
	for i, r := range reports {
		loads[i] = shardtree.Load{Busy: int64(r.busy), Pace: int64(cmp.Or(r.pace, usual))}
	}
	return loads
}
