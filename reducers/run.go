package reducers

import (
	"time"

	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/link"
)

// The low bits of a frame's Slot number the messages from one rank to another, but for these values.
const (
	// grantSeq gives leave to send every block below the frame's Block.
	grantSeq = 1<<link.StageShift - 1 - iota
	// requestSeq asks for a grant. The frame's Block is the sender's rank.
	requestSeq
	// returnSeq says that a loan from the frame's Block has been read. It never leaves a worker.
	returnSeq
)

func seqOf(h *link.Header) int { return int(h.Slot & grantSeq) }

// A Run is one stage of one attempt at a call. It can be used again once it is back with its owner.
type Run struct {
	Plan
	link.Key
	Signature uint64
	// Entry is the owner's record of the call. The reducer does not look at it.
	Entry *agree.Entry
	// Err is why a run that has finished failed: an *OpError, or else something that only a new epoch can mend.
	Err error

	idleSince    time.Time    // Only for a meter.
	first        int          // The lowest block that is not complete.
	window       []*block     // The open blocks, from first on; nil where complete.
	parked       []link.Frame // Those that came before their step.
	blockedOn    []*link.Link // The links that have refused it a frame.
	resuming     bool         // It has stopped to let others have a turn.
	grants       grants
	width        width
	applications []*application // Those of a user's op that it waits for.
	charges      []charge
}

// awaiting returns the block and step that wait for a frame. The step is -1 if none does.
func (r *Run) awaiting(h *link.Header) (*block, int) {
	if b := r.block(int(h.Block)); b != nil {
		return b, b.awaits(r, h)
	}
	return nil, -1
}

// block returns nil unless the block with that index is open.
func (r *Run) block(index int) *block {
	if i := index - r.first; i >= 0 && i < len(r.window) {
		return r.window[i]
	}
	return nil
}

// runs is the set of a reducer's runs. The latest stays out of the map, so a call that is open alone needs no hashing.
type runs struct {
	latest *Run
	others map[link.Key]*Run
	polled int // How many of them use lanes.
}

func (s *runs) add(r *Run) {
	if s.latest != nil {
		if s.others == nil {
			s.others = map[link.Key]*Run{}
		}
		s.others[s.latest.Key] = s.latest
	}
	s.latest = r
	if r.polled {
		s.polled++
	}
}

func (s *runs) remove(r *Run) {
	if s.latest == r {
		s.latest = nil
	} else {
		delete(s.others, r.Key)
	}
	if r.polled {
		s.polled--
	}
}

// find returns nil if there is no such run.
func (s *runs) find(key link.Key) *Run {
	if s.latest != nil && s.latest.Key == key {
		return s.latest
	}
	return s.others[key]
}

func (s *runs) empty() bool { return s.latest == nil && len(s.others) == 0 }

// each visits every run. visit may remove it.
func (s *runs) each(visit func(*Run)) {
	if s.latest != nil {
		visit(s.latest)
	}
	for _, r := range s.others {
		visit(r)
	}
}
