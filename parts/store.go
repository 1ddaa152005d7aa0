package parts

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/parts/internal/placement"
)

// store keeps this member's copies of the last commit, as bytes. It holds a part if, and only if, the record says so.
type store struct {
	x      *exchange
	record record
	plan   placement.Plan // For the present members, by rank.

	copies [][]byte // By part.
	// drafts receives other members' parts of the next commit, so that the last one stays whole until that stands. The two
	// then change places.
	drafts [][]byte

	lastHop hop // That of the latest round of a relay.
}

func newStore(x *exchange, t terms) *store {
	return &store{x: x, record: record{Terms: t, Saved: -1}, copies: make([][]byte, t.Parts), drafts: make([][]byte, t.Parts)}
}

// greeting is what each member tells the others whenever the members have changed.
type greeting struct {
	Terms terms
	Site  placement.Site
}

// meet learns where the present members are, checks their programs, and plans who has which part.
func (s *store) meet() error {
	s.x.adopt()
	s.lastHop = hop{}
	sites, err := s.greet()
	if err != nil {
		return err
	}
	previous := s.survivors()
	if err := s.checkLosses(previous); err != nil {
		return err
	}
	s.plan = placement.New(sites, s.record.Terms.Copies, previous)
	return nil
}

func (s *store) greet() ([]placement.Site, error) {
	self := s.x.core.Replica().Worker().Self
	// Zones may use the same addresses for different hosts.
	site := placement.Site{Worker: self.GetId(), Host: self.GetZone() + "/" + link.Host(self)}
	body, err := json.Marshal(greeting{Terms: s.record.Terms, Site: site})
	if err != nil {
		return nil, s.x.fault(err)
	}
	if err := s.x.share(phaseMeet, 0, body); err != nil {
		return nil, err
	}
	greetings := make([]greeting, len(s.x.members))
	sites := make([]placement.Site, len(greetings))
	for rank := range greetings {
		if err := json.Unmarshal(s.x.body(rank), &greetings[rank]); err != nil {
			return nil, fmt.Errorf("parts: %w", malformed("greeting"))
		}
		if theirs, first := greetings[rank].Terms, greetings[0].Terms; theirs != first {
			return nil, fmt.Errorf("%w: the program of replica %d differs from that of replica %d: %s",
				rondo.ErrMismatch, s.x.members[rank], s.x.members[0], difference(theirs, first))
		}
		sites[rank] = greetings[rank].Site
	}
	return sites, nil
}

// survivors returns what is left of each part's copies.
func (s *store) survivors() []placement.Copies {
	ranks := make(map[rondo.ID]int, len(s.x.members))
	for rank, id := range s.x.members {
		ranks[id] = rank
	}
	left := make([]placement.Copies, s.record.Terms.Parts)
	for part, holders := range s.record.Holders {
		for i, id := range holders {
			if rank, alive := ranks[id]; alive {
				left[part].Holders = append(left[part].Holders, rank)
				left[part].Owned = left[part].Owned || i == 0
			}
		}
	}
	return left
}

func (s *store) checkLosses(left []placement.Copies) error {
	var lost []int
	for part := range s.record.Holders {
		if len(left[part].Holders) == 0 {
			lost = append(lost, part)
		}
	}
	if len(lost) == 0 {
		return nil
	}
	remedy := "raise Copies, or set File so that a new run can resume"
	if s.record.Saved >= 0 {
		remedy = fmt.Sprintf("run the program again to resume from its file, at step %d", s.record.Saved)
	}
	return fmt.Errorf("%w: no copy is left of %d of the %d parts, such as part %d, whose replicas %v have all gone since step %d: %s",
		ErrLost, len(lost), len(left), lost[0], s.record.Holders[lost[0]], s.record.Step, remedy)
}

// repair sends the last commit to the members that now own a part and lack it, and makes up for the copies that are gone.
// No copy is dropped, so a death in the middle of it loses only what the dead member held.
func (s *store) repair() error {
	left := s.survivors()
	holders := make([][]int, len(left))
	queues := make([][]int, len(s.x.members))
	for part := range left {
		have := left[part].Holders
		holders[part] = s.plan.Repaired(part, have)
		for _, rank := range holders[part] {
			// The holders take turns as the source, to share the work.
			if !slices.Contains(have, rank) && have[part%len(have)] == s.x.rank {
				queues[rank] = append(queues[rank], part)
			}
		}
	}
	stored := func(buf []byte, part int) []byte { return bulk.Append(buf, s.copies[part]) }
	if err := s.ship(phaseRepair, queues, stored, s.copies); err != nil {
		return err
	}
	s.setHolders(func(part int) []int { return holders[part] })
	return nil
}

// commit copies this member's parts to its partners. It stands, on all survivors, exactly if its last round succeeds.
func (s *store) commit(step int, total []byte, final bool, encode encoder) error {
	var own []int
	for part, owner := range s.plan.Owners {
		if owner == s.x.rank {
			own = append(own, part)
		}
	}
	queues := make([][]int, len(s.x.members))
	for _, partner := range s.plan.Teams[s.x.rank][1:] {
		queues[partner] = own
	}
	p := phaseCommit
	if final {
		p = phaseFinalCommit
	}
	if err := s.ship(p, queues, encode, s.drafts); err != nil {
		return err
	}
	s.copies, s.drafts = s.drafts, s.copies
	// An owner needs no draft, since its parts stand still during the commit. It can now overwrite its old copies.
	for _, part := range own {
		s.copies[part] = encode(s.drafts[part][:0], part)
		s.drafts[part] = nil
	}
	s.record.Step = step
	s.record.Total = total
	s.record.Final = final
	s.setHolders(func(part int) []int { return s.plan.Teams[s.plan.Owners[part]] })
	return nil
}

// setHolders records the ranks that hold each part, and frees the memory of those that this member does not.
func (s *store) setHolders(ranksOf func(part int) []int) {
	if !s.record.committed() {
		s.record.Holders = make([][]rondo.ID, len(s.copies))
	}
	for part, ids := range s.record.Holders {
		ranks := ranksOf(part)
		ids = ids[:0]
		for _, rank := range ranks {
			ids = append(ids, s.x.members[rank])
		}
		s.record.Holders[part] = ids
		if !slices.Contains(ranks, s.x.rank) {
			s.copies[part] = nil
			s.drafts[part] = nil
		}
	}
}
