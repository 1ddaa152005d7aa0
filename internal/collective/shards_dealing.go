package collective

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/guard"
	"github.com/rondo-go/rondo/internal/shardtree"
)

// maxShards keeps the divisor of a mean exact.
const maxShards = 1 << 24

var errNilFunction = errors.New("a function argument is nil")

// shardWork is what differs between the shard calls.
type shardWork interface {
	// check adds the work's arguments to a call's signature, and refuses bad ones.
	check(c *Call, shards int)
	// finish computes what this member lacks of its hand, and prepares the call that combines all hands.
	finish(c *Call, h *hand)
}

// A dealing is one member's way through a shard call. That is usually one call to the engine. Others come before it to
// brief joiners, to compare abilities and to balance, and all is tried again if members go. Every member sees the same
// outcomes, so all make the same calls.
type dealing struct {
	ctx     context.Context
	g       *Group
	kind    Kind
	options Options
	shards  int
	work    shardWork

	page       // What the book will say if the call succeeds.
	dealt bool // An attempt has dealt the shards, so members may have computed some.
	able  shardtree.Abilities

	team   *agree.Team // Whom to try among; nil for those that the caller last saw.
	last   *Call
	result Result
}

func (d *dealing) run() (Result, error) {
	for {
		err := d.attempt()
		if err == nil {
			d.g.deals.record(d.page)
			return d.result, nil
		}
		if !resized(err) || d.options.RequireAll || d.last.ended == nil || len(d.last.ended.Members) == len(d.last.seen.Members) {
			d.result.Contributors = nil
			return d.result, err
		}
		d.team = d.last.ended
	}
}

func (d *dealing) attempt() error {
	c := d.newCall()
	if !c.ok() {
		return d.make(c)
	}
	if err := d.brief(c); err != nil {
		return err
	}
	if err := d.compareAbilities(c); err != nil {
		return err
	}
	if err := d.divide(c); err != nil {
		return err
	}
	if err := d.balance(c); err != nil {
		return err
	}
	c.detailHash = d.hand.hash
	d.work.finish(c, d.hand)
	return d.make(c)
}

// newCall checks the arguments, and returns the call that will end an attempt.
func (d *dealing) newCall() *Call {
	c := newCall(d.ctx, d.g, d.kind, d.options)
	if d.team != nil {
		c.seen = d.team
	}
	c.detail = strconv.Itoa(d.shards) + " shards"
	if d.shards < 1 || d.shards > maxShards {
		c.refuse(fmt.Errorf("there are %d shards: use from 1 to %d", d.shards, maxShards))
	}
	d.work.check(c, d.shards)
	if d.options.Balanced {
		c.detail += ", balanced"
	}
	if can := d.options.CanCompute; can != nil {
		c.detail += ", with CanCompute"
		if *can == nil {
			c.refuse(errors.New("the function of CanCompute is nil"))
		}
	}
	return c
}

func (d *dealing) make(c *Call) error {
	result, err := c.run()
	result.Lost = append(d.result.Lost, result.Lost...)
	d.result = result
	d.last = c
	return err
}

// pool makes a call on the way to c, which gives every member the numbers of all. A failure here fails it everywhere.
func (d *dealing) pool(c *Call, purpose string, own numbers, failure error) ([]numbers, error) {
	p, pooled := &pooling{own: own}, newCall(c.ctx, d.g, d.kind, d.options)
	pooled.seen = c.seen
	pooled.signature = c.signature
	pooled.detail += ", " + purpose
	pooled.task.Stages = 2
	pooled.plan = p.plan
	pooled.fail(failure)
	if err := d.make(pooled); err != nil {
		return nil, err
	}
	return p.byRank(), nil
}

// brief sends the book to joiners. Rank 0 is the oldest member, so it has the book if any has.
func (d *dealing) brief(c *Call) error {
	if !d.g.needsBriefing(c.seen) {
		return nil
	}
	var book numbers
	if c.seen.Rank == 0 {
		book = d.g.deals.encode()
	}
	books, err := d.pool(c, "briefing joiners", book, nil)
	if err != nil {
		return err
	}
	return d.g.deals.adopt(books[0], c.seen)
}

// compareAbilities has the members tell each other which shards they are able to compute.
func (d *dealing) compareAbilities(c *Call) error {
	// What members have computed is theirs to keep, so their first answers hold for the whole call.
	if d.options.CanCompute == nil || d.dealt {
		return nil
	}
	var able shardtree.Set
	failure := guard.Call(func() error {
		for shard := range d.shards {
			if (*d.options.CanCompute)(shard) {
				able = able.Extended(shardtree.Range{Lo: shard, Hi: shard + 1})
			}
		}
		return nil
	})
	var own numbers
	own.putSet(able)
	lists, err := d.pool(c, "comparing abilities", own, failure)
	if err != nil {
		return err
	}
	for _, list := range lists {
		r := numberReader{rest: list}
		if d.able = append(d.able, r.set(d.shards)); r.err != nil {
			return r.err
		}
	}
	return nil
}

// divide deals the shards among the members of c, starting from the deal before.
func (d *dealing) divide(c *Call) error {
	members, again := c.seen.Members, d.dealt
	d.dealt = true
	if again {
		d.dropAbilities(members)
	} else {
		d.page = d.g.deals.find(dealKey{d.shards, d.options.Balanced, d.able != nil})
	}
	if d.hand != nil && !d.hand.scattered && d.able == nil && slices.Equal(d.hand.Members, members) {
		return nil
	}
	if d.deal == nil {
		d.deal = shardtree.Even(d.shards, members)
	}
	deal, stranded := d.deal.Among(members, d.able)
	if stranded != nil {
		return d.strandedError(stranded)
	}
	if !again || d.kind == ownShards {
		deal = d.tidy(deal)
	}
	d.setDeal(deal, c.seen.Rank)
	return nil
}

// tidy takes shards from living members, so it is only for when they have computed none.
func (d *dealing) tidy(deal *shardtree.Deal) *shardtree.Deal {
	if !d.options.Balanced { // A balanced deal is uneven on purpose.
		deal = deal.Level(d.able)
	}
	if d.able == nil && deal.Scattered() {
		return shardtree.Even(d.shards, deal.Members)
	}
	return deal
}

func (d *dealing) setDeal(deal *shardtree.Deal, rank int) {
	d.hand = d.hand.with(deal, rank)
	d.deal = d.hand.Deal
}

// dropAbilities keeps the abilities of the members that remain.
func (d *dealing) dropAbilities(members []uint32) {
	remaining := setOf(members)
	var kept shardtree.Abilities
	for rank, able := range d.able {
		if remaining[d.deal.Members[rank]] {
			kept = append(kept, able)
		}
	}
	d.able = kept
}

func (d *dealing) strandedError(stranded shardtree.Set) error {
	which := fmt.Sprintf("shard %d", stranded[0].Lo)
	if more := stranded.Len() - 1; more > 0 {
		which += fmt.Sprintf(", or %d others", more)
	}
	if d.team != nil {
		return fmt.Errorf("%w: %v: no member that remains can compute %s: add one that can, and call again", ErrResized, d.kind, which)
	}
	return invalidf("rondo: %v: no member can compute %s: CanCompute must accept each shard on some member", d.kind, which)
}
