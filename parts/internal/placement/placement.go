// Package placement decides which member owns each part, and which keep its copies. It is pure, so members that give it the
// same arguments get the same plan. Members are named by rank.
package placement

// A Site is where a member runs. Members of one worker, or of one host, may die together.
type Site struct {
	Worker uint64
	Host   string
}

// Copies is what is left of one part's copies.
type Copies struct {
	Holders []int
	// Owned says that the first holder is the part's owner. Otherwise the owner has gone, or there has been none.
	Owned bool
}

// A Plan places the parts on one set of members.
type Plan struct {
	// Owners has the member that computes each part. Members' numbers of parts differ by at most one.
	Owners []int
	// Teams lists, for each member, those that keep its parts at a commit: itself, and then its partners.
	Teams [][]int

	sites []Site
}

// New plans for members at the given sites. parts has an entry for each part.
func New(sites []Site, copies int, parts []Copies) Plan {
	return Plan{Owners: owners(len(sites), parts), Teams: teams(sites, copies), sites: sites}
}
