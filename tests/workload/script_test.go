package workload

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"golang.org/x/sync/errgroup"
)

// slots is how many groups a replica holds. The first is the world.
const slots = 4

// script draws one step of the job. What it draws never depends on the replica,
// so all make their blocking calls in one order, and cannot deadlock.
type script struct {
	rng     *rand.Rand
	step    int
	longest int
	drawn   int
}

// plans draws n calls of the given kinds, each in one of the given slots.
func (s *script) plans(n int, kinds []kind, in ...int) []plan {
	plans := make([]plan, n)
	for i := range plans {
		s.drawn++
		plans[i] = drawPlan(s.rng, kinds, s.longest)
		plans[i].step = s.step
		plans[i].index = s.drawn
		plans[i].slot = pick(s.rng, in...)
	}
	return plans
}

// sure draws a call that nothing makes fail.
func (s *script) sure(k kind, slot int) plan {
	p := s.plans(1, []kind{k}, slot)[0]
	p.trouble = noTrouble
	p.requireAll = false
	return p
}

// overlapping draws a call, and another to be made while that is open, to which
// one member gives a part of the first one's destination.
func (s *script) overlapping(in []int) (first, second []plan) {
	first = s.plans(1, []kind{allReduce, scan}, in...)
	second = s.plans(1, []kind{allReduce, reduce, broadcast, transfer, reduceShards}, in...)
	for _, p := range []*plan{&second[0], &first[0]} {
		p.arithmetic = compressible
		p.records = 1 + second[0].records + s.rng.IntN(100)
	}
	first[0].trouble = noTrouble
	second[0].trouble = overlaps
	return first, second
}

// play does one thing that the script draws.
func (r *replica) play(s *script) error {
	anywhere := []int{0, 0, 1, 2, 3}
	if oneIn(s.rng, 12) {
		return r.allAtOnce(s.overlapping(anywhere))
	}
	if oneIn(s.rng, 12) {
		return r.interruptAndResume(s, pick(s.rng, anywhere...))
	}
	switch s.rng.IntN(7) {
	case 0, 1:
		return r.oneByOne(s.plans(5, blockingKinds, anywhere...))
	case 2:
		return r.allAtOnce(s.plans(2+s.rng.IntN(10), backgroundKinds, anywhere...), s.plans(s.rng.IntN(2), blockingKinds, anywhere...))
	case 3:
		// Some of these have more calls than a group runs at a time.
		return r.allAtOnce(s.plans(2+s.rng.IntN(24), backgroundKinds, pick(s.rng, anywhere...)), nil)
	case 4:
		return r.inParallel(s)
	}
	return r.regroup(s.plans(1, groupKinds, 0, 0, 0, 0, 1)[0], 1+s.rng.IntN(slots-1))
}

// oneByOne ends each call before the next. Members differ in the form that they use.
func (r *replica) oneByOne(plans []plan) error {
	for _, p := range plans {
		if _, err := r.complete(p); err != nil {
			return err
		}
	}
	return nil
}

// allAtOnce starts some calls, makes others while those are open, and then waits.
// Each member starts and waits in an order of its own, as far as the API allows.
func (r *replica) allAtOnce(background, blocking []plan) error {
	order := func(p plan) uint64 {
		if p.kind == transfer {
			return hash(uint64(r.id), p.step, p.slot, p.tag)
		}
		return hash(uint64(r.id), p.step, p.slot)
	}
	slices.SortStableFunc(background, func(a, b plan) int { return cmp.Compare(order(a), order(b)) })
	var open []*call
	for _, p := range background {
		c, err := r.begin(p)
		if err != nil {
			return err
		}
		if c != nil {
			c.handle = c.trial.start()
			open = append(open, c)
		}
	}
	if len(open) > 0 && len(blocking) > 0 {
		blocking[0].lender = open[0]
	}
	if err := r.oneByOne(blocking); err != nil {
		return err
	}
	slices.SortFunc(open, func(a, b *call) int { return cmp.Compare(a.choice("wait"), b.choice("wait")) })
	for _, c := range open {
		result, err := c.handle.Wait()
		if err := r.end(c, result, err); err != nil {
			return err
		}
	}
	return nil
}

// interruptAndResume has one member interrupt a group in the midst of some calls, which the others may have begun or not.
func (r *replica) interruptAndResume(s *script, slot int) error {
	plans := s.plans(1+s.rng.IntN(20), backgroundKinds, slot)
	for i := range plans {
		plans[i].interruptible = true
		if plans[i].trouble == deserts {
			plans[i].trouble = dawdles
		}
	}
	plans[s.rng.IntN(len(plans))].trouble = interrupts
	// Without the barrier, the interruption could also strike a member that is still in the play before.
	if _, err := r.complete(s.sure(barrier, slot)); err != nil {
		return err
	}
	if err := r.allAtOnce(plans, nil); err != nil {
		return err
	}
	_, err := r.complete(s.sure(resume, slot))
	return err
}

// inParallel gives each group a goroutine.
func (r *replica) inParallel(s *script) error {
	r.parallel = true
	defer func() { r.parallel = false }()
	var goroutines errgroup.Group
	for slot := range slots {
		first := s.plans(2, blockingKinds, slot)
		then := s.plans(3, backgroundKinds, slot)
		goroutines.Go(func() error {
			if err := r.oneByOne(first); err != nil {
				return err
			}
			return r.allAtOnce(then, nil)
		})
	}
	return goroutines.Wait()
}

// regroup makes a group to take the place of the one in a slot. A replica that
// gets none closes its old one all the same.
func (r *replica) regroup(p plan, slot int) error {
	c, err := r.complete(p)
	if err == nil {
		err = r.close(slot)
	}
	if err == nil && c != nil {
		r.groups[slot] = c.made
	}
	return err
}
