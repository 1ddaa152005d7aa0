package extent

import (
	"sync"
	"sync/atomic"
)

// Use is the memory that a call reads and writes. Its extents may overlap each other.
type Use struct{ Reads, Writes []Extent }

// User is a call that uses memory.
type User interface {
	// Use is called only if another call is open at the same time, perhaps by that
	// call's goroutine. So it must read nothing that changes while the call is open.
	Use() Use
	Describe() string
}

// Claim is one call's hold on its memory. The zero value holds nothing.
type Claim struct {
	user          User // nil unless the claim is held
	reads, writes []*node
}

// Held reports whether c was acquired, and has not been released.
func (c *Claim) Held() bool { return c.user != nil }

// Claims are those of open calls: where two overlap, neither writes.
// It is safe for concurrent use.
//
// A call that is open alone only leaves a pointer to its claim. The trees are
// built when a second call comes, and each extent then costs O(log n).
type Claims struct {
	// only is nil, or the one claim that is held, or &indexed while the trees are in use.
	only atomic.Pointer[Claim]

	mu            sync.Mutex
	held          int
	serial        uint64
	reads, writes *node
}

var indexed Claim

// Acquire has c hold a user's memory. If an open call is in the way it holds
// nothing, and returns that call's description.
func (s *Claims) Acquire(c *Claim, user User) (conflict string, ok bool) {
	c.user = user
	if s.only.CompareAndSwap(nil, c) {
		return "", true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.index()
	use := user.Use()
	if other := s.conflict(use); other != nil {
		c.user = nil
		return other.user.Describe(), false
	}
	s.held++
	s.add(c, use)
	return "", true
}

// Extend adds memory that a call turns out to write, as Acquire does. If that
// fails, c holds what it held before.
func (s *Claims) Extend(c *Claim, writes []Extent) (conflict string, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.index()
	// The call's own extents are taken out meanwhile, since they are no obstacle.
	defer s.add(c, s.remove(c))
	more := Use{Writes: writes}
	if other := s.conflict(more); other != nil {
		return other.user.Describe(), false
	}
	s.add(c, more)
	return "", true
}

// Release lets go of whatever c holds.
func (s *Claims) Release(c *Claim) {
	if c.Held() && !s.only.CompareAndSwap(c, nil) {
		s.unindex(c)
	}
	c.user = nil
}

func (s *Claims) unindex(c *Claim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(c)
	if s.held--; s.held == 0 {
		s.only.Store(nil)
	}
}

// index puts the only claim, if there is one, into the trees. Its holder then has
// to take the lock to release it, so it stays as it is meanwhile.
func (s *Claims) index() {
	if only := s.only.Swap(&indexed); only != nil && only != &indexed {
		s.held++
		s.add(only, only.user.Use())
	}
}

func (s *Claims) conflict(use Use) *Claim {
	for _, e := range use.Writes {
		if n := s.reads.find(e); n != nil {
			return n.holder
		}
	}
	for _, extents := range [...][]Extent{use.Reads, use.Writes} {
		for _, e := range extents {
			if n := s.writes.find(e); n != nil {
				return n.holder
			}
		}
	}
	return nil
}

func (s *Claims) add(c *Claim, use Use) {
	c.reads = append(c.reads, s.plant(&s.reads, c, use.Reads)...)
	c.writes = append(c.writes, s.plant(&s.writes, c, use.Writes)...)
}

func (s *Claims) plant(tree **node, holder *Claim, extents []Extent) (nodes []*node) {
	for _, e := range extents {
		if !e.Empty() {
			s.serial++
			n := newNode(e, holder, s.serial)
			*tree = (*tree).with(n)
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// remove returns what c held.
func (s *Claims) remove(c *Claim) Use {
	use := Use{uproot(&s.reads, c.reads), uproot(&s.writes, c.writes)}
	c.reads = nil
	c.writes = nil
	return use
}

func uproot(tree **node, nodes []*node) (extents []Extent) {
	for _, n := range nodes {
		*tree = (*tree).without(n)
		extents = append(extents, n.Extent)
	}
	return extents
}
