package workload

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/rondo-go/rondo"
)

func (t typed[T]) split() {
	// One member in seven gives a negative colour, and so gets no group.
	colour := func(id rondo.ID) int { return []int{-1, 0, 0, 0, 0, 1, 1}[hash(t.seed, int(id))%7] }
	key := func(id rondo.ID) int { return int(hash(t.seed+1, int(id)) % 3) }
	members := slices.DeleteFunc(slices.Clone(t.seen), func(id rondo.ID) bool {
		return colour(id) < 0 || colour(id) != colour(t.self)
	})
	slices.SortStableFunc(members, func(a, b rondo.ID) int { return cmp.Compare(key(a), key(b)) })
	t.makes(members, func() (*rondo.Group, rondo.Result, error) {
		return rondo.Split(t.ctx, t.g, colour(t.self), key(t.self), t.opts...)
	})
}

func (t typed[T]) subgroup() {
	rng := rand.New(rand.NewPCG(t.seed, 0))
	ranks := rng.Perm(len(t.seen))[rng.IntN(1+len(t.seen)/2):]
	var members []rondo.ID
	for _, rank := range ranks {
		members = append(members, t.seen[rank])
	}
	t.makes(members, func() (*rondo.Group, rondo.Result, error) { return rondo.Subgroup(t.ctx, t.g, ranks, t.opts...) })
}

// makes sets up a call that must make a group of those members that contribute
// to it, or none if this replica is not listed.
func (t typed[T]) makes(members []rondo.ID, run func() (*rondo.Group, rondo.Result, error)) {
	if !slices.Contains(members, t.self) {
		members = nil
	}
	t.trial.run = func() (result rondo.Result, err error) {
		t.made.Group, result, err = run()
		// Every group that a call makes has members of its own, so they tell it apart.
		t.made.label = fmt.Sprintf("%d.%d %v", t.step, t.index, members)
		return result, err
	}
	t.trial.check = func(ids []rondo.ID) error {
		want := slices.DeleteFunc(members, func(id rondo.ID) bool { return !slices.Contains(ids, id) })
		if got := t.made.Members(); !slices.Equal(got, want) || t.made.Rank() != slices.Index(want, t.self) {
			return fmt.Errorf("the new group has members %v with this one at rank %d, want %v", got, t.made.Rank(), want)
		}
		return nil
	}
}

func (t typed[T]) resume() {
	t.trial.run = func() (rondo.Result, error) { return rondo.Resume(t.ctx, t.g, t.opts...) }
}
