package placement

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rondo-go/rondo/internal/property"
)

func drawSites(t *rapid.T, hosts uint64) []Site {
	workers := rapid.SliceOfN(rapid.Uint64Range(0, 7), 1, 12).Draw(t, "workers")
	sites := make([]Site, len(workers))
	for member, worker := range workers {
		sites[member] = Site{Worker: worker, Host: fmt.Sprint(worker % hosts)}
	}
	return sites
}

// checkSafe wants holders on as many workers and hosts as there are, up to the number of copies.
func checkSafe(t *rapid.T, sites []Site, copies int, holders []int) {
	count := func(members []int) [3]int {
		ranks := map[int]bool{}
		workers := map[uint64]bool{}
		hosts := map[string]bool{}
		for _, member := range members {
			ranks[member] = true
			workers[sites[member].Worker] = true
			hosts[sites[member].Host] = true
		}
		return [3]int{min(copies, len(ranks)), min(copies, len(workers)), min(copies, len(hosts))}
	}
	var all []int
	for member := range sites {
		all = append(all, member)
	}
	if count(holders) != count(all) {
		t.Fatalf("%v are on %v members, workers and hosts, and could be on %v", holders, count(holders), count(all))
	}
}

func checkEven(t *rapid.T, members int, owners []int) {
	loads := make([]int, members)
	for _, owner := range owners {
		loads[owner]++
	}
	if slices.Max(loads)-slices.Min(loads) > 1 {
		t.Fatalf("the members own %v parts", loads)
	}
}

// committed returns the copies of a commit under a plan. ranks gives each member's new rank, or nobody if it has gone.
func committed(p Plan, ranks []int) []Copies {
	left := make([]Copies, len(p.Owners))
	for part, owner := range p.Owners {
		left[part].Owned = ranks[owner] != nobody
		for _, holder := range p.Teams[owner] {
			if ranks[holder] != nobody {
				left[part].Holders = append(left[part].Holders, ranks[holder])
			}
		}
	}
	return left
}

func TestDeathsAndJoinsKeepAPlanEvenAndSafeAndMoveLittle(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		hosts := rapid.Uint64Range(1, 4).Draw(t, "hosts")
		sites := drawSites(t, hosts)
		copies := rapid.IntRange(1, 4).Draw(t, "copies")
		before := New(sites, copies, make([]Copies, rapid.IntRange(1, 70).Draw(t, "parts")))
		checkEven(t, len(sites), before.Owners)
		if !slices.IsSorted(before.Owners) {
			t.Fatalf("the first owners are not in runs: %v", before.Owners)
		}

		joins := rapid.Bool().Draw(t, "joins")
		var next []Site
		ranks := slices.Repeat([]int{nobody}, len(sites))
		for member, site := range sites {
			checkSafe(t, sites, copies, before.Teams[member])
			if joins || member == len(sites)/2 || rapid.Bool().Draw(t, "survives") {
				ranks[member] = len(next)
				next = append(next, site)
			}
		}
		survivors := len(next)
		if joins {
			next = append(next, drawSites(t, hosts)...)
		}
		left := committed(before, ranks)
		after := New(next, copies, left)
		checkEven(t, len(next), after.Owners)
		for part, owner := range after.Owners {
			holders := after.Repaired(part, left[part].Holders)
			checkSafe(t, next, copies, holders)
			if holders[0] != owner || slices.ContainsFunc(left[part].Holders, func(h int) bool { return !slices.Contains(holders, h) }) {
				t.Fatalf("part %d of member %d goes from %v to %v", part, owner, left[part].Holders, holders)
			}
			if left[part].Owned && owner != left[part].Holders[0] && owner < survivors {
				t.Fatalf("part %d moved from %d to %d, which is no joiner", part, left[part].Holders[0], owner)
			}
		}
	})
}

func TestEqualHostsShareTheCopiesEvenly(t *testing.T) {
	var sites []Site
	for worker := range uint64(8) {
		sites = append(sites, Site{Worker: worker, Host: fmt.Sprint(worker / 4)})
	}
	var partners []int
	for _, team := range teams(sites, 2) {
		partners = append(partners, team[1])
	}
	if want := []int{4, 5, 6, 7, 0, 1, 2, 3}; !slices.Equal(partners, want) {
		t.Errorf("the partners are %v, want %v", partners, want)
	}
}
