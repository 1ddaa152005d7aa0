package link

import (
	"testing"

	"github.com/rondo-go/rondo/internal/pool"
)

func TestAStashGivesEachRunCopiesOfItsOwnFramesOnce(t *testing.T) {
	s := Stash{pool: &pool.Pool{}}
	runs := []Header{{}, {Group: 1}, {Epoch: 1}, {Call: 1}, {Slot: 1 << StageShift}}
	for seq := range 2 {
		for i, h := range runs {
			h.Slot += uint32(seq)
			payload := []byte{byte(i), byte(seq)}
			s.Put(&Frame{Header: h, Payload: payload})
			clear(payload)
		}
	}
	for i, h := range runs {
		frames := s.Take(h.Key(), nil)
		if len(frames) != 2 || [2]byte(frames[1].Payload) != [2]byte{byte(i), 1} || s.Take(h.Key(), nil) != nil {
			t.Fatalf("run %+v got %v, or got them twice", h.Key(), frames)
		}
	}
}

func TestTheEarliestRunIsTheOneThatWasHeardFromFirst(t *testing.T) {
	s := Stash{pool: &pool.Pool{}}
	for _, from := range []uint32{5, 3, 9, 1, 3, 5} {
		s.Put(&Frame{Header: Header{Group: uint64(from), From: from}})
	}
	wanted := func(_ Key, from uint32) bool { return from != 5 }
	for _, want := range []uint32{3, 9, 1} {
		if from, found := s.Earliest(wanted); !found || from != want {
			t.Fatalf("got %d and %t, want %d", from, found, want)
		}
		s.Take(Key{Group: uint64(want)}, nil)
	}
	if from, found := s.Earliest(wanted); found {
		t.Fatalf("got %d, which is not wanted", from)
	}
}

func TestSweepsKeepAStashSmallAtLittleCost(t *testing.T) {
	const runs = 10_000
	for _, stale := range []bool{false, true} {
		s := Stash{pool: &pool.Pool{}}
		looks := 0
		for call := range uint64(runs) {
			if s.Put(&Frame{Header: Header{Call: call}}); s.Overgrown() {
				looks += len(s.runs)
				s.sweep(func(Key) bool { return stale })
			}
		}
		if looks > 2*runs || stale && len(s.runs) > minSweep || !stale && len(s.runs) != runs {
			t.Errorf("with stale %t, %d runs are left after %d looks", stale, len(s.runs), looks)
		}
	}
}
