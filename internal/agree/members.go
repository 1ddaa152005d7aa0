package agree

import "slices"

// rankIn returns a replica's place among a group's members, or -1.
func rankIn(group uint64, members []uint32, replica uint32) int {
	if group != World {
		return slices.Index(members, replica)
	}
	// IDs are given out in rising order, so the world's members are sorted. Until
	// one of them goes, each also has its ID for a rank.
	if uint64(replica) < uint64(len(members)) && members[replica] == replica {
		return int(replica)
	}
	if rank, found := slices.BinarySearch(members, replica); found {
		return rank
	}
	return -1
}

// has reports whether a replica is in the group's present team.
func (g *Log) has(replica uint32) bool {
	if g.team.Group == World {
		return rankIn(World, g.team.Members, replica) >= 0
	}
	if g.sorted == nil {
		g.sorted = slices.Sorted(slices.Values(g.team.Members))
	}
	_, found := slices.BinarySearch(g.sorted, replica)
	return found
}

// bound returns the group that all members of this one must be in.
func (g *Log) bound() *Log {
	if parent := g.ledger.byID[g.parent]; parent != nil {
		return parent
	}
	return g.ledger.byID[World]
}

// checkMembers asks for a view change if the group has a member that is gone.
func (g *Log) checkMembers() {
	bound := g.bound()
	if slices.ContainsFunc(g.team.Members, func(id uint32) bool { return !bound.has(id) }) {
		g.spoil()
	}
}

// takeLost returns, in order, the members whose death no call has reported and who
// are not in a team. The others died after that team's call, and wait for a later one.
func (g *Log) takeLost(team *Team) []uint32 {
	if len(g.died) == 0 {
		return nil
	}
	slices.Sort(g.died)
	var later []uint32
	for _, id := range team.Members {
		if _, found := slices.BinarySearch(g.died, id); found {
			later = append(later, id)
		}
	}
	slices.Sort(later)
	lost := slices.DeleteFunc(g.died, func(id uint32) bool {
		_, found := slices.BinarySearch(later, id)
		return found
	})
	g.died = later
	return lost
}
