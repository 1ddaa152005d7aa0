package placement

import "slices"

// teams gives each member the same partners for all its parts. So few sets of deaths can take every copy of something, and a
// commit uses few links.
func teams(sites []Site, copies int) [][]int {
	all := make([][]int, len(sites))
	load := make([]int, len(sites))
	for member := range all {
		team := []int{member}
		for len(team) < min(copies, len(sites)) {
			partner := bestPartner(sites, team, load)
			team = append(team, partner)
			load[partner]++
		}
		all[member] = team
	}
	return all
}

// bestPartner prefers the worker that the team has least of, then the host, then the member with the fewest copies to keep,
// and then the next in rank.
func bestPartner(sites []Site, team, load []int) int {
	best := nobody
	var lowest [3]int
	for distance := 1; distance < len(sites); distance++ {
		member := (team[0] + distance) % len(sites)
		if slices.Contains(team, member) {
			continue
		}
		onWorker, onHost := neighbours(sites, team, member)
		if cost := [3]int{onWorker, onHost, load[member]}; best == nobody || slices.Compare(cost[:], lowest[:]) < 0 {
			best = member
			lowest = cost
		}
	}
	return best
}

// neighbours counts those of a team that share a member's worker, and its host.
func neighbours(sites []Site, team []int, member int) (onWorker, onHost int) {
	for _, other := range team {
		if sites[other].Worker == sites[member].Worker {
			onWorker++
		}
		if sites[other].Host == sites[member].Host {
			onHost++
		}
	}
	return onWorker, onHost
}

// spread is how many different members, workers and hosts some holders are on.
type spread struct{ members, workers, hosts int }

func spreadOf(sites []Site, holders []int) spread {
	s := spread{members: len(holders)}
	for i, member := range holders {
		onWorker, onHost := neighbours(sites, holders[:i], member)
		if onWorker == 0 {
			s.workers++
		}
		if onHost == 0 {
			s.hosts++
		}
	}
	return s
}

// Repaired returns who is to hold a part of a commit that was made among other members: its owner, those that have it, and
// as many of the owner's partners as make it as safe as a new commit would.
func (p Plan) Repaired(part int, have []int) []int {
	team := p.Teams[p.Owners[part]]
	holders := []int{team[0]}
	for _, member := range have {
		if member != team[0] {
			holders = append(holders, member)
		}
	}
	want := spreadOf(p.sites, team)
	for _, partner := range team[1:] {
		got := spreadOf(p.sites, holders)
		if got.members >= want.members && got.workers >= want.workers && got.hosts >= want.hosts {
			break
		}
		if !slices.Contains(holders, partner) {
			holders = append(holders, partner)
		}
	}
	return holders
}
