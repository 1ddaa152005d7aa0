package link

import (
	"cmp"
	"container/list"
	"maps"
	"slices"
)

// channelIndex sorts a stash's runs by channel, which is a run's group XOR its sender. So all transfers to one receiver with
// one tag share a channel. The index is made when it is first needed, so that a program with no RecvAny does not pay for it.
type channelIndex struct {
	runs map[uint64]*list.List // Each lists offers, earliest first, and none is empty. The map is nil until the index is made.
	news map[uint64]bool       // Those of its channels that have had a new run since TakeNews.
}

// offer is a run in the index.
type offer struct {
	key  Key
	from uint32
}

func (o offer) channel() uint64 { return o.key.Group ^ uint64(o.from) }

// add returns the run's place, or nil if the index has not been made.
func (x *channelIndex) add(key Key, from uint32) *list.Element {
	if x.runs == nil {
		return nil
	}
	o := offer{key, from}
	if x.runs[o.channel()] == nil {
		x.runs[o.channel()] = list.New()
	}
	if x.news == nil {
		x.news = map[uint64]bool{}
	}
	x.news[o.channel()] = true
	return x.runs[o.channel()].PushBack(o)
}

func (x *channelIndex) remove(place *list.Element) {
	if place == nil {
		return
	}
	channel := place.Value.(offer).channel()
	offers := x.runs[channel]
	if offers.Remove(place); offers.Len() == 0 {
		delete(x.runs, channel)
		delete(x.news, channel)
	}
}

// index makes the index, unless there is one. The caller holds mu.
func (s *Stash) index() {
	if s.channels.runs != nil {
		return
	}
	s.channels.runs = map[uint64]*list.List{}
	byArrival := func(a, b Key) int { return cmp.Compare(s.runs[a].arrival, s.runs[b].arrival) }
	for _, key := range slices.SortedFunc(maps.Keys(s.runs), byArrival) {
		run := s.runs[key]
		run.place = s.channels.add(key, run.frames[0].From)
		s.runs[key] = run
	}
}

// Earliest finds the run on a channel that was heard from first, among those that wanted picks, and returns its sender.
func (s *Stash) Earliest(channel uint64, wanted func(key Key, from uint32) bool) (from uint32, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.index()
	offers := s.channels.runs[channel]
	if offers == nil {
		return 0, false
	}
	for place := offers.Front(); place != nil; place = place.Next() {
		if o := place.Value.(offer); wanted(o.key, o.from) {
			return o.from, true
		}
	}
	return 0, false
}

// TakeNews returns the channels that have had a new run since it was last called. The set belongs to the caller.
func (s *Stash) TakeNews() map[uint64]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.index()
	news := s.channels.news
	s.channels.news = nil
	return news
}
