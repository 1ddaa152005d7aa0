package link

import (
	"container/list"
	"sync"
	"sync/atomic"

	"github.com/rondo-go/rondo/internal/pool"
)

// minSweep is the fewest runs with stashed frames that are worth a sweep.
const minSweep = 64

const maxSpareLists = 16

// A Stash holds frames until their runs begin. Credit bounds their payloads. It is safe for concurrent use.
type Stash struct {
	pool  *pool.Pool
	size  atomic.Int64 // The length of runs.
	swept atomic.Int64 // Its length after the last sweep.

	mu       sync.Mutex
	runs     map[Key]stashed
	arrivals uint64
	channels channelIndex
	spare    [][]Frame // Empty lists, so that a loop of calls allocates none.
}

// stashed is the frames of one run.
type stashed struct {
	arrival uint64 // Orders runs by their first frames.
	frames  []Frame
	place   *list.Element // In the index of channels, if there is one.
}

// Put keeps a frame.
func (s *Stash) Put(f *Frame) {
	kept := f.Keep(s.pool)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.runs == nil {
		s.runs = map[Key]stashed{}
	}
	run, known := s.runs[f.Key()]
	if !known {
		s.arrivals++
		run.arrival = s.arrivals
		s.size.Add(1)
		run.place = s.channels.add(f.Key(), f.From)
		if last := len(s.spare) - 1; last >= 0 {
			run.frames = s.spare[last]
			s.spare = s.spare[:last]
		}
	}
	run.frames = append(run.frames, kept)
	s.runs[f.Key()] = run
}

// Take moves the frames of a run to the end of a list. The caller frees them.
func (s *Stash) Take(key Key, frames []Frame) []Frame {
	if s.size.Load() == 0 {
		return frames
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	run, found := s.runs[key]
	if !found {
		return frames
	}
	delete(s.runs, key)
	s.channels.remove(run.place)
	s.size.Add(-1)
	frames = append(frames, run.frames...)
	if clear(run.frames); len(s.spare) < maxSpareLists {
		s.spare = append(s.spare, run.frames[:0])
	}
	return frames
}

// Overgrown reports whether the stash has doubled since the last sweep. Sweeping then costs O(1) for each frame.
func (s *Stash) Overgrown() bool { return s.size.Load() > minSweep+2*s.swept.Load() }

func (s *Stash) sweep(stale func(Key) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, run := range s.runs {
		if stale(key) {
			for i := range run.frames {
				run.frames[i].Free(s.pool)
			}
			delete(s.runs, key)
			s.channels.remove(run.place)
		}
	}
	s.size.Store(int64(len(s.runs)))
	s.swept.Store(int64(len(s.runs)))
}
