package parts

import (
	"slices"

	"github.com/rondo-go/rondo"
)

// admit lets in the joiners that wait, and hands them the record. It also lets a member go that is in HandOver, if that
// loses no part. It returns errRegroup if the members have changed.
func (x *exchange) admit(r *record) error {
	if x.core != x.core.World() {
		return nil
	}
	// Sync is another call than a round, so any fault has to be heard first.
	leaving := 0
	if x.core.WantsToRetire() {
		leaving = 1
	}
	if err := x.share(phaseMeet, leaving, nil); err != nil {
		return err
	}
	defer x.core.Detain(false)
	x.core.Detain(x.leaver(r) != x.rank)
	if _, err := rondo.Sync(x.ctx, x.g, r); err != nil {
		return err
	}
	if !slices.Equal(x.g.Members(), x.members) {
		return errRegroup
	}
	return nil
}

// leaver returns the first rank that wants to leave and has no part's only copy, or -1. Members go one at a time, so that
// the copies are made good in between.
func (x *exchange) leaver(r *record) int {
	for rank, id := range x.members {
		onlyHolder := func(holders []rondo.ID) bool { return len(holders) == 1 && holders[0] == id }
		if x.note(rank) != 0 && !slices.ContainsFunc(r.Holders, onlyHolder) {
			return rank
		}
	}
	return -1
}
