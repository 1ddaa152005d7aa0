package topology

import (
	"fmt"
	"strings"
)

// method is one algorithm for one collective.
type method struct {
	algorithm Algorithm
	generate  func(*builder)
	shape     func(*census) shape
	estimate  func(*model) nanoseconds
	reorders  bool // it may combine operands out of rank order
}

// methods lists each collective's algorithms. The first wins a tie in cost.
// Every collective has one that does not reorder.
var methods = [][]method{
	AllReduce: {
		{Doubling, doublingAllReduce, whole, (*model).doublingAllReduce, false},
		{Ring, ringAllReduce, partEach, (*model).ringAllReduce, true},
		{Halving, halvingAllReduce, halvingShape, (*model).halvingAllReduce, false},
		{Tree, treeAllReduce, whole, (*model).treeAllReduce, false},
		{DoubleTree, doubleTreeAllReduce, doubleTreeShape, (*model).doubleTreeAllReduce, true},
		{Hierarchical, hierarchicalAllReduce, hierarchicalShape, (*model).hierarchicalAllReduce, true},
		{Direct, directAllReduce, partEach, (*model).directAllReduce, false},
		{leaders, leadersAllReduce, whole, (*model).leadersAllReduce, true},
		{oneShot, oneShotAllReduce, whole, (*model).oneShot, false},
	},
	Broadcast: {
		{Tree, treeBroadcast, whole, (*model).tree, false},
		{Ring, chainBroadcast, whole, (*model).neighbourChain, false},
		{Direct, directBroadcast, whole, (*model).star, false},
		{leaders, leadersBroadcast, whole, (*model).leadersBroadcast, false},
		{Hierarchical, hierarchicalBroadcast, hierarchicalBroadcastShape, (*model).hierarchicalBroadcast, false},
		{DoubleTree, doubleTreeBroadcast, doubleTreeShape, (*model).doubleTree, false},
	},
	Barrier: {
		{Doubling, disseminationBarrier, whole, (*model).tree, false},
		{leaders, leadersBarrier, whole, (*model).leadersBarrier, false},
		{oneShot, oneShotBarrier, partEach, (*model).oneShot, false},
	},
	Reduce: {
		{Tree, treeReduce, whole, (*model).tree, false},
		{Ring, chainReduce, whole, (*model).neighbourChain, true},
		{Direct, directReduce, whole, (*model).star, false},
		{leaders, leadersReduce, whole, (*model).leadersReduce, true},
		{DoubleTree, doubleTreeReduce, doubleTreeShape, (*model).doubleTree, true},
	},
	AllGather: {
		{Direct, directAllGather, whole, (*model).star, false},
		{Ring, ringAllGather, whole, (*model).ringOfEntries, false},
		{Doubling, doublingAllGather, doublingShape, (*model).doublingOfEntries, false},
		{Halving, halvingAllGather, halvingOfEntriesShape, (*model).halvingOfEntries, false},
		{leaders, leadersAllGather, everyEntryShape, (*model).leadersOfEntries, false},
	},
	Gather: {
		{Direct, directGather, whole, (*model).directGather, false},
		{Tree, treeGather, treeOfEntriesShape, (*model).treeGather, false},
		{leaders, leadersGather, zoneShape, (*model).leadersGather, false},
	},
	Scatter: {
		{Direct, directScatter, whole, (*model).directGather, false},
		{Tree, treeScatter, treeOfEntriesShape, (*model).treeGather, false},
		{leaders, leadersScatter, zoneShape, (*model).leadersGather, false},
	},
	ReduceScatter: {
		{Direct, directReduceScatter, whole, (*model).star, false},
		{Ring, ringReduceScatter, ringReduceScatterShape, (*model).ringOfEntries, true},
		{Doubling, doublingReduceScatter, doublingShape, (*model).doublingOfEntries, true},
		{Halving, halvingReduceScatter, halvingOfEntriesShape, (*model).halvingOfEntries, false},
		{leaders, leadersReduceScatter, everyEntryShape, (*model).leadersOfEntries, true},
	},
	AllToAll: {
		{Direct, directAllToAll, whole, (*model).directAllToAll, false},
		{Doubling, doublingAllToAll, allToAllShape, (*model).doublingAllToAll, false},
	},
	Scan: {
		{Doubling, doublingScan, whole, (*model).tree, false},
		{Ring, chainScan, whole, (*model).rankChain, false},
	},
	ExclusiveScan: {
		{Doubling, doublingExclusiveScan, whole, (*model).tree, false},
		{Ring, chainExclusiveScan, whole, (*model).rankChain, false},
	},
	ReduceShards: {{Tree, treeReduceShards, whole, (*model).treeAllReduce, false}},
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
	return m.build(spec, newCensus(layout, spec.Ranks), rank), nil
}

func (m method) build(spec Spec, c *census, rank int) *Schedule {
	b := newBuilder(spec, c, m, rank)
	m.generate(b)
	s := b.finish()
	s.InPlace = s.runsInPlace()
	return s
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
