package rondo

import "github.com/rondo-go/rondo/internal/collective"

// Result says who took part in a call. It is the same on every member, its
// slices are read-only, and it may gain fields.
//
// A call that fails on every member still gives Epoch and Lost, unless it was
// cancelled; the next call then reports the loss.
type Result struct {
	// Epoch names the membership that the call ended in. Among the calls of
	// one group, or the transfers of one pair and tag, it only ever grows.
	Epoch uint64
	// Contributors are those whose input is in the result, in rank order.
	Contributors []ID
	// Lost died since the group's previous call. A clean exit is not a loss.
	Lost []ID
	// Joined were admitted by this [Sync].
	Joined []ID
}

// idList is a list of replicas in both its forms.
type idList struct {
	replicas []uint32
	ids      []ID
}

func (g *Group) result(r collective.Result) (result Result) {
	g.convert(&r, &result)
	return result
}

func (g *Group) convert(from *collective.Result, to *Result) {
	to.Epoch = from.Epoch
	to.Contributors = g.contributorIDs(from.Contributors)
	to.Lost = toIDs(from.Lost)
	to.Joined = toIDs(from.Joined)
}

// contributorIDs converts a team's members only once, since most calls return the same.
func (g *Group) contributorIDs(replicas []uint32) []ID {
	if len(replicas) == 0 {
		return nil
	}
	if known := g.contributors.Load(); known != nil && len(known.replicas) == len(replicas) && &known.replicas[0] == &replicas[0] {
		return known.ids
	}
	ids := toIDs(replicas)
	if len(ids) >= g.Size() {
		g.contributors.Store(&idList{replicas, ids})
	}
	return ids
}
