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
	for i, from := range []uint32{5, 3, 9, 1, 3, 5} {
		if i == 3 {
			s.TakeNews() // Some runs come before the index is made, and some after.
		}
		s.Put(&Frame{Header: Header{Group: uint64(from), From: from}})
	}
	wanted := func(_ Key, from uint32) bool { return from != 5 }
	for _, want := range []uint32{3, 9, 1} {
		if from, found := s.Earliest(0, wanted); !found || from != want {
			t.Fatalf("got %d and %t, want %d", from, found, want)
		}
		s.Take(Key{Group: uint64(want)}, nil)
	}
	if from, found := s.Earliest(0, wanted); found {
		t.Fatalf("got %d, which is not wanted", from)
	}
}

func TestALookForSendersCostsNothingForOtherChannels(t *testing.T) {
	const channels, from = 1000, 3
	s := Stash{pool: &pool.Pool{}}
	put := func(channel uint64) { s.Put(&Frame{Header: Header{Group: channel ^ from, From: from}}) }
	for channel := range uint64(channels) {
		put(channel)
	}
	looks := 0
	if _, found := s.Earliest(7, func(Key, uint32) bool { looks++; return false }); found || looks != 1 {
		t.Errorf("found is %t after %d looks, want false after 1", found, looks)
	}
	s.TakeNews()
	put(channels)
	if news := s.TakeNews(); len(news) != 1 || !news[channels] {
		t.Errorf("the news are %v, want only channel %d", news, channels)
	}
	put(channels + 1)
	if s.sweep(func(Key) bool { return true }); len(s.channels.runs) > 0 || len(s.TakeNews()) > 0 {
		t.Error("the index outlives the runs")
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
