package collective

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/reducers"
)

// childID names a group after what made it, alike on all its members. The top bit keeps it from being the world's.
func childID(parent uint64, origin ...uint64) uint64 {
	id := mix(0, parent)
	for _, value := range origin {
		id = mix(id, value)
	}
	return id | 1<<63
}

// Split returns the group of the members that give the same colour, or nil for a negative one.
func (g *Group) Split(ctx context.Context, colour, key int, o Options) (*Group, Result, error) {
	c := newCall(ctx, g, split, o)
	var members []uint32
	var choices []int64 // A colour and a key for each of members.
	c.plan = func(_ *Call, _ int, routes *actors.Routes, plan *reducers.Plan) (err error) {
		members = routes.Members
		choices, err = shareNumbers(routes, plan, int64(colour), int64(key))
		return err
	}
	result, err := c.run()
	if err != nil || colour < 0 {
		return nil, result, err
	}
	var ranks []int
	for rank := range members {
		if choices[2*rank] == int64(colour) {
			ranks = append(ranks, rank)
		}
	}
	slices.SortStableFunc(ranks, func(a, b int) int { return cmp.Compare(choices[2*a+1], choices[2*b+1]) })
	return c.child(pick(members, ranks), colour), result, nil
}

func pick(members []uint32, ranks []int) []uint32 {
	picked := make([]uint32, len(ranks))
	for i, rank := range ranks {
		picked[i] = members[rank]
	}
	return picked
}

// Subgroup returns the group of the members with the given ranks, or nil for a member that is not among them.
func (g *Group) Subgroup(ctx context.Context, ranks []int, o Options) (*Group, Result, error) {
	c := newCall(ctx, g, subgroup, o)
	c.barrier()
	c.detail = fmt.Sprintf("ranks %v", ranks[:min(len(ranks), 32)])
	listed := map[int]bool{}
	for _, rank := range ranks {
		switch {
		case !c.ok():
		case rank < 0 || rank >= len(c.seen.Members):
			c.refuse(fmt.Errorf("rank %d is listed, but ranks run from 0 to %d", rank, len(c.seen.Members)-1))
		case listed[rank]:
			c.refuse(fmt.Errorf("rank %d is listed twice: list each once", rank))
		default:
			listed[rank] = true
			c.detailHash = mix(c.detailHash, uint64(c.seen.Members[rank]))
		}
	}
	result, err := c.run()
	if err != nil || !listed[c.seen.Rank] {
		return nil, result, err
	}
	members := pick(c.seen.Members, ranks)
	if c.ended != c.seen {
		survivors := setOf(c.ended.Members)
		members = slices.DeleteFunc(members, func(id uint32) bool { return !survivors[id] })
	}
	return c.child(members, 0), result, nil
}

// child makes a group of some of the members that a call ended among.
func (c *Call) child(members []uint32, colour int) *Group {
	// A replica that is lost may have ended the call in another epoch, with other members.
	id := childID(c.seen.Group, c.task.Number(), c.ended.Epoch, uint64(colour))
	return c.g.derive(id, c.ended.Epoch, members)
}

// NewGroup returns a group that only its members make. Each derives its ID from the name, the list and how often it has
// used the two before. They begin it as listed, in the first epoch, and the view agreement then drops those that have gone.
func (g *Group) NewGroup(ctx context.Context, name string, ids []int, o Options) (*Group, error) {
	seen, err := g.usable()
	if err != nil {
		return nil, err
	}
	members, err := g.checkList(ids, self(seen))
	if err != nil {
		return nil, invalidf("rondo: NewGroup: %w", err)
	}
	origin := mix(hashString(newGroup.String()), hashString(name))
	for _, id := range members {
		origin = mix(origin, uint64(id))
	}
	g.namesMu.Lock()
	g.names[origin]++
	uses := g.names[origin]
	g.namesMu.Unlock()
	child := g.derive(childID(origin, uses), 1, members)
	child.name = name
	c := newCall(ctx, child, newGroup, o)
	c.barrier()
	c.detail = fmt.Sprintf("%q", name)
	if _, err := c.run(); err != nil {
		_ = child.Close() // It fails only if the replica has ended, which err says too.
		return nil, err
	}
	g.directory.add(child)
	return child, nil
}

func (g *Group) checkList(ids []int, own uint32) (members []uint32, err error) {
	listed := map[uint32]bool{}
	for _, number := range ids {
		id, err := g.world.identify(nil, number, true)
		switch {
		case err != nil:
			return nil, fmt.Errorf("the list has replica %d, which has never been a member of the job: give IDs from Members", number)
		case listed[id]:
			return nil, fmt.Errorf("replica %d is listed twice: list each once", id)
		}
		listed[id] = true
		members = append(members, id)
	}
	if !listed[own] {
		return nil, errors.New("this replica is not on the list, and only a group's members make it")
	}
	return members, nil
}
