package topology

// fanIn is the most replicas that meet at one level of a worker's wide tree. A
// message between replicas costs less than waking one, so the tree is shallow.
const fanIn = 8

// hierarchy is one rank's view of some ranks, arranged by where they run. Each
// worker's ranks form a tree. If there are several hosts, the roots of those
// trees form a binomial tree over each host, and if there are several zones, the
// roots of those form one over each zone. The roots that remain are the top.
type hierarchy struct {
	node
	// top lacks this rank unless it has no parent.
	top team
}

// newHierarchy arranges members, which include rank and some of every worker. The
// first of them in each worker, host and zone leads it. local makes the tree within a worker.
func newHierarchy(c *census, members []int, rank int, local func(team) node) hierarchy {
	var h hierarchy
	// join makes a tree of the members that share this rank's key, and leaves one member for each key.
	join := func(tree func(team) node, key func(rank int) int) {
		if h.parent == none {
			h.hang(tree(teamOf(filter(members, func(r int) bool { return key(r) == key(rank) }), rank)))
		}
		members = firstOfEach(members, c.ranks, key)
	}
	h.parent = none
	join(local, func(r int) int { return c.places[r].worker })
	if c.hosts > 1 {
		join(narrowTree, func(r int) int { return c.places[r].host })
	}
	if c.zones > 1 {
		join(narrowTree, func(r int) int { return c.places[r].zone })
	}
	h.top = teamOf(members, rank)
	return h
}

// hang puts a root in its place in a tree of such roots.
func (n *node) hang(above node) {
	n.parent = above.parent
	n.children = append(n.children, above.children...)
}

// narrowTree spreads the work of combining over a team.
func narrowTree(t team) node { return binomial(t, 0) }

// star hangs every member of a team from the first.
func star(t team) node {
	if t.me > 0 {
		return node{parent: t.rank(0)}
	}
	return node{parent: none, children: t.members[1:]}
}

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
	return newHierarchy(b.census, members, b.rank, wideTree)
}

// treeFrom returns this rank's place in one tree over all the ranks, which follows
// the hierarchy. amongTop joins the top.
func (b *builder) treeFrom(root int, amongTop func(team) node) node {
	h := b.hierarchyFrom(root)
	if h.parent == none {
		h.hang(amongTop(h.top))
	}
	return h.node
}
