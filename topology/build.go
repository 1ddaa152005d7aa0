package topology

import (
	"fmt"
	"strings"
)

// method is one algorithm for one collective.
type method struct {
	algorithm Algorithm
	generate  func(*builder)
	estimate  func(*model) nanoseconds
	reorders  bool // it may combine operands out of rank order
}

// methods lists each collective's algorithms. The first wins a tie in cost.
// Every collective has one that does not reorder.
var methods = [][]method{
	AllReduce: {
		{Doubling, doublingAllReduce, (*model).doublingAllReduce, false},
		{Ring, ringAllReduce, (*model).ringAllReduce, true},
		{Halving, halvingAllReduce, (*model).halvingAllReduce, false},
		{Tree, treeAllReduce, (*model).treeAllReduce, false},
		{DoubleTree, doubleTreeAllReduce, (*model).doubleTreeAllReduce, true},
		{Hierarchical, hierarchicalAllReduce, (*model).hierarchicalAllReduce, true},
		{Direct, directAllReduce, (*model).directAllReduce, false},
		{leaders, leadersAllReduce, (*model).leadersAllReduce, true},
		{oneShot, oneShotAllReduce, (*model).oneShot, false},
	},
	Broadcast: {
		{Tree, treeBroadcast, (*model).tree, false},
		{Ring, chainBroadcast, (*model).neighbourChain, false},
		{Direct, directBroadcast, (*model).star, false},
		{leaders, leadersBroadcast, (*model).leadersBroadcast, false},
		{Hierarchical, hierarchicalBroadcast, (*model).hierarchicalBroadcast, false},
	},
	Barrier: {
		{Doubling, disseminationBarrier, (*model).tree, false},
		{leaders, leadersBarrier, (*model).leadersBarrier, false},
		{oneShot, oneShotBarrier, (*model).oneShot, false},
	},
	Reduce: {
		{Tree, treeReduce, (*model).tree, false},
		{Ring, chainReduce, (*model).neighbourChain, true},
		{Direct, directReduce, (*model).star, false},
	},
	AllGather: {
		{Direct, directAllGather, (*model).star, false},
		{Ring, ringAllGather, (*model).ringAllGather, false},
	},
	Gather:        {{Direct, directGather, (*model).star, false}},
	Scatter:       {{Direct, directScatter, (*model).star, false}},
	ReduceScatter: {{Direct, directReduceScatter, (*model).star, false}},
	AllToAll:      {{Direct, directAllToAll, (*model).star, false}},
	Scan: {
		{Doubling, doublingScan, (*model).tree, false},
		{Ring, chainScan, (*model).rankChain, false},
	},
	ExclusiveScan: {
		{Doubling, doublingExclusiveScan, (*model).tree, false},
		{Ring, chainExclusiveScan, (*model).rankChain, false},
	},
	ReduceShards: {{Tree, treeReduceShards, (*model).treeAllReduce, false}},
}

// Build returns one rank's schedule. All ranks must use the same spec and
// layout. The algorithm must apply to the collective, and keep rank order if
// the spec is Ordered. [Auto] is refused: call [Choose] first.
func Build(spec Spec, layout Layout, rank int) (*Schedule, error) {
	if err := spec.validate(layout); err != nil {
		return nil, err
	}
	if rank < 0 || rank >= spec.Ranks {
		return nil, fmt.Errorf("topology: rank %d is not in the group: use 0 to %d", rank, spec.Ranks-1)
	}
	m, ok := spec.method()
	if !ok {
		return nil, spec.inapplicable()
	}
	b := newBuilder(spec, layout, rank)
	m.generate(b)
	s := b.finish()
	s.InPlace = s.runsInPlace()
	return s, nil
}

// method returns the method that the spec names, if it applies.
func (s Spec) method() (method, bool) {
	for _, m := range s.candidates() {
		if m.algorithm == s.Algorithm {
			return m, true
		}
	}
	return method{}, false
}

// candidates returns the methods that apply to the spec.
func (s Spec) candidates() []method {
	if int(s.Collective) >= len(methods) {
		return nil
	}
	var fit []method
	for _, m := range methods[s.Collective] {
		if !s.Ordered || !m.reorders {
			fit = append(fit, m)
		}
	}
	return fit
}

func (s Spec) inapplicable() error {
	var names []string
	for _, m := range s.candidates() {
		names = append(names, m.algorithm.String())
	}
	what := s.Collective.String()
	if s.Ordered {
		what += " in rank order"
	}
	return fmt.Errorf("topology: there is no %v schedule for %s: call Choose, or use one of %s",
		s.Algorithm, what, strings.Join(names, ", "))
}
