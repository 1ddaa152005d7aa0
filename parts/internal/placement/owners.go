package placement

import (
	"cmp"
	"slices"
)

const nobody = -1

// owners moves as few parts as it can: those whose owner has gone, and those that a member has beyond its share.
func owners(members int, parts []Copies) []int {
	room := shares(members, parts)
	owner := slices.Repeat([]int{nobody}, len(parts))
	give := func(part, member int) {
		if owner[part] == nobody && room[member] > 0 {
			owner[part] = member
			room[member]--
		}
	}
	for part, c := range parts {
		if c.Owned {
			give(part, c.Holders[0])
		}
	}
	// A member that holds a copy can take the part with no transfer.
	for part, c := range parts {
		for _, holder := range c.Holders {
			give(part, holder)
		}
	}
	// The rest go out in runs, since neighbouring parts tend to send each other the most.
	member := 0
	for part := range parts {
		for owner[part] == nobody && room[member] == 0 {
			member++
		}
		give(part, member)
	}
	return owner
}

// shares returns how many parts each member is to own. The odd ones stay with those that have the most.
func shares(members int, parts []Copies) []int {
	owned := make([]int, members)
	for _, c := range parts {
		if c.Owned {
			owned[c.Holders[0]]++
		}
	}
	busiest := make([]int, members)
	for member := range busiest {
		busiest[member] = member
	}
	slices.SortStableFunc(busiest, func(a, b int) int { return cmp.Compare(owned[b], owned[a]) })
	share := slices.Repeat([]int{len(parts) / members}, members)
	for _, member := range busiest[:len(parts)%members] {
		share[member]++
	}
	return share
}
