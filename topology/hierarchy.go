package topology

// fanIn is the most replicas that meet at one level of a worker's wide tree. A
// message between replicas costs less than waking one, so the tree is shallow.
const fanIn = 8

// hierarchy is one rank's view of some ranks, arranged by where they run. Each
// worker's ranks form a tree. If there are several hosts, the roots of those
// trees form a binomial tree over each host. The roots that remain, one for each
// host or else one for each worker, are the top.
type hierarchy struct {
	node
	// top lacks this rank unless it has no parent.
	top team
}

// newHierarchy arranges members, which include rank. The first of them in each
// worker and in each host leads it. local makes the tree within a worker.
func newHierarchy(places []place, members []int, rank int, local func(team) node) hierarchy {
	here := places[rank]
	workers := firstOfEach(members, len(places), func(r int) int { return places[r].worker })
	hosts := firstOfEach(workers, len(places), func(r int) int { return places[r].host })
	h := hierarchy{node: local(teamOf(filter(members, func(r int) bool { return places[r] == here }), rank))}
	if len(hosts) == 1 {
		h.top = teamOf(workers, rank)
		return h
	}
	h.top = teamOf(hosts, rank)
	if h.parent == none {
		h.hang(narrowTree(teamOf(filter(workers, func(r int) bool { return places[r].host == here.host }), rank)))
	}
	return h
}

// hang puts a root in its place in a tree of such roots.
func (n *node) hang(above node) {
	n.parent = above.parent
	n.children = append(n.children, above.children...)
}

// narrowTree spreads the work of combining over a team.
func narrowTree(t team) node { return binomial(t, 0) }

// wideTree is a star for up to fanIn members, and a tree of such stars for more.
func wideTree(t team) node {
	n := node{parent: none}
	for stride := 1; stride < t.size; stride *= fanIn {
		span := stride * fanIn
		if t.me%span != 0 {
			n.parent = t.rank(t.me - t.me%span)
			break
		}
		for child := t.me + stride; child < min(t.me+span, t.size); child += stride {
			n.children = append(n.children, t.rank(child))
		}
	}
	return n
}

// firstOfEach returns the first rank with each key. Keys are below limit.
func firstOfEach(ranks []int, limit int, key func(rank int) int) []int {
	seen := make([]bool, limit)
	return filter(ranks, func(r int) bool {
		first := !seen[key(r)]
		seen[key(r)] = true
		return first
	})
}

// hierarchyFrom arranges all the ranks, with wide trees, so that the given one leads the top.
func (b *builder) hierarchyFrom(leader int) hierarchy {
	members := make([]int, b.spec.Ranks)
	for i := range members {
		members[i] = b.all.rank(leader + i)
	}
	return newHierarchy(b.layout.places(b.spec.Ranks), members, b.rank, wideTree)
}
