package link

import (
	"slices"
	"sync"
	"sync/atomic"
)

// laneList is a hub's open lanes. Those that have carried a frame since the tick before last are warm, and are looked at
// in every poll. The others are looked at so seldom that a poll costs the same however many there are.
//
// It is safe for concurrent use. Its slices are replaced, never changed.
type laneList struct {
	all, warm atomic.Pointer[[]*conn]
	streams   atomic.Bool // Polling some of them takes a system call.

	mu sync.Mutex
}

// minCooled is the fewest lanes that are worth telling apart.
const minCooled = 4

func (s *laneList) init() {
	s.all.Store(new([]*conn))
	s.warm.Store(new([]*conn))
}

// update adds a lane, unless it is nil, and forgets those that have ended.
func (s *laneList) update(next *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := slices.Clone(*s.all.Load())
	if next != nil {
		next.warm.Store(true)
		all = append(all, next)
	}
	all = slices.DeleteFunc(all, func(c *conn) bool { return c.ended.Load() })
	s.all.Store(&all)
	s.streams.Store(slices.ContainsFunc(all, func(c *conn) bool { return c.streams }))
	s.listWarm()
}

// listWarm follows a change to which lanes are warm. The caller holds mu.
func (s *laneList) listWarm() {
	warm := slices.DeleteFunc(slices.Clone(*s.all.Load()), func(c *conn) bool { return !c.warm.Load() })
	s.warm.Store(&warm)
}

// touch notes that a lane is in use.
func (s *laneList) touch(c *conn) {
	if !c.used.Load() {
		s.warmUp(c)
	}
}

func (s *laneList) warmUp(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.used.Store(true)
	if !c.warm.Swap(true) {
		s.listWarm()
	}
}

// cool is called at each tick.
func (s *laneList) cool() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(*s.all.Load()) < minCooled {
		return
	}
	changed := false
	for _, c := range *s.warm.Load() {
		if !c.used.Swap(false) {
			c.warm.Store(false)
			changed = true
		}
	}
	if changed {
		s.listWarm()
	}
}
