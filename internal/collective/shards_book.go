package collective

import (
	"slices"
	"sync"
	"time"

	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/shardtree"
)

// maxDeals is how many deals a group remembers.
const maxDeals = 16

// A dealBook is what a group remembers of who computed which shards. It changes only when a call succeeds, which it does
// on all members or on none, so their books agree. A joiner is sent the book at its first shard call.
type dealBook struct {
	mu    sync.Mutex
	pages []page // The one used last is at the end.
	// briefed is above the ID of every member that has been sent the book. It is 0 if none has.
	briefed uint32
}

// A dealKey says which calls share a deal.
type dealKey struct {
	shards               int
	balanced, restricted bool
}

// A page is the deal that the last call with some key ended with.
type page struct {
	key  dealKey
	deal *shardtree.Deal
	// These are the member's own. A joiner has neither at first.
	hand *hand
	pace time.Duration
}

// find returns an empty page if there is none for the key.
func (b *dealBook) find(key dealKey) page {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, p := range slices.Backward(b.pages) {
		if p.key == key {
			return p
		}
	}
	return page{key: key}
}

func (b *dealBook) record(p page) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pages = append(slices.DeleteFunc(b.pages, func(old page) bool { return old.key == p.key }), p)
	if len(b.pages) > maxDeals {
		b.pages = slices.Delete(b.pages, 0, 1)
	}
}

// needsBriefing reports whether a team has a joiner that lacks the book. All its members get the same answer.
func (g *Group) needsBriefing(team *agree.Team) bool {
	if g != g.world {
		return false
	}
	g.deals.mu.Lock()
	defer g.deals.mu.Unlock()
	// Joiners get rising IDs and the last ranks, and a founder's first team has only founders.
	known := g.deals.briefed
	if known == 0 && !g.replica.Worker().Joiner() {
		known = g.first.Members[len(g.first.Members)-1] + 1
	}
	return team.Members[len(team.Members)-1] >= known
}

// encode lists the book's deals, from the one used longest ago.
func (b *dealBook) encode() (list numbers) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, p := range b.pages {
		list.put(int64(p.key.shards), numberOf(p.key.balanced), numberOf(p.key.restricted), int64(len(p.deal.Members)))
		for rank, id := range p.deal.Members {
			list.put(int64(id))
			list.putSet(p.deal.Shares[rank])
		}
	}
	return list
}

// adopt takes the deals that a team was sent. A member that had them keeps its own pages.
func (b *dealBook) adopt(list numbers, team *agree.Team) error {
	r := &numberReader{rest: list}
	var pages []page
	for len(r.rest) > 0 && r.err == nil {
		pages = append(pages, readPage(r))
	}
	if r.err != nil {
		return r.err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.pages) == 0 {
		b.pages = pages
	}
	b.briefed = team.Members[len(team.Members)-1] + 1
	return nil
}

func readPage(r *numberReader) (p page) {
	p.key.shards = int(r.next(maxShards))
	p.key.balanced = r.next(1) == 1
	p.key.restricted = r.next(1) == 1
	p.deal = &shardtree.Deal{Shards: p.key.shards}
	for range r.count() {
		p.deal.Members = append(p.deal.Members, uint32(r.next(maxID)))
		p.deal.Shares = append(p.deal.Shares, r.set(p.key.shards))
	}
	return p
}
