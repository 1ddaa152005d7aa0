package sim

import (
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/rondo-go/rondo/internal/agree"
	pb "github.com/rondo-go/rondo/messages"
)

// record is what the checks remember of a run.
type record struct {
	views      map[uint64][]*pb.View // by epoch
	expanded   map[*pb.ViewDelta]*pb.View
	decidedAt  map[*pb.View]time.Duration
	departed   map[*pb.View][]uint64 // the workers that it let go
	overturned bool                  // two views have had one epoch
	byID       map[uint32][]*replica
	outcomes   map[callKey][]*version
	mismatched map[callKey]bool
	made       map[callKey][]*work
	returns    int

	fleetRecord

	troubles []trouble
	crashes  int
}

func newRecord() record {
	return record{
		views: map[uint64][]*pb.View{}, decidedAt: map[*pb.View]time.Duration{}, byID: map[uint32][]*replica{},
		outcomes: map[callKey][]*version{}, mismatched: map[callKey]bool{}, departed: map[*pb.View][]uint64{},
		made: map[callKey][]*work{}, expanded: map[*pb.ViewDelta]*pb.View{}, fleetRecord: newFleetRecord(),
	}
}

// trouble is a time for which some workers may not have been heard.
type trouble struct {
	affects func(*worker) bool
	lasts   time.Duration
}

// standing is what the checks remember of a worker.
type standing struct {
	decision *pb.Decision
	view     *pb.View
	past     []*pb.View    // all that it installed
	late     time.Duration // for how long it did not know that it was a member
	evicted  bool

	badLinks []*worker // those to which it has lost chunks, or had its link cut

	queues []reflect.Value // the machine's lists that other workers can lengthen
}

func newStanding(m *agree.Machine) standing {
	field := func(part, name string) reflect.Value {
		return reflect.ValueOf(m).Elem().FieldByName(part).Elem().FieldByName(name)
	}
	return standing{queues: []reflect.Value{field("spreader", "history"), field("spreader", "early"), field("joiners", "waiting")}}
}

// observe follows every input to a machine.
func (w *worker) observe() {
	w.s.checkView(w, w.machine.Decision())
	for _, q := range w.queues {
		if q.Len() > 4*max(len(w.s.workers), 8) {
			w.s.fail("bounded", "%v keeps %d of %v", w, q.Len(), q.Type())
		}
	}
}

func (s *world) members(view *pb.View) []*worker {
	workers := make([]*worker, len(view.GetMembers()))
	for i, m := range view.GetMembers() {
		workers[i] = s.worker(m.GetWorker().GetId())
	}
	return workers
}

func (s *world) worker(id uint64) *worker { return s.workers[id-1] }

func inView(view *pb.View, w *worker) bool {
	return slices.ContainsFunc(view.GetMembers(), func(m *pb.Member) bool { return m.GetWorker() == w.self })
}

// viewOf returns one pointer for all copies of a decision's view, and requires that
// they are alike. Each worker expands its own copy, from a delta that all share.
func (s *world) viewOf(d *pb.Decision) *pb.View {
	if d.GetDelta() == nil {
		return d.GetView()
	}
	first := s.expanded[d.GetDelta()]
	if first == nil {
		first = d.GetView()
		s.expanded[d.GetDelta()] = first
		s.departed[first] = d.GetDeparted()
	}
	alike := func(a, b *pb.Member) bool {
		return a.GetWorker() == b.GetWorker() && slices.Equal(a.GetReplicas(), b.GetReplicas())
	}
	if !slices.EqualFunc(first.GetMembers(), d.GetView().GetMembers(), alike) {
		s.fail("one job", "one decision gives the views %v and %v", first, d.GetView())
	}
	return first
}

// checkView looks at a decision that a worker may just have installed.
func (s *world) checkView(w *worker, d *pb.Decision) {
	if d == w.decision {
		return
	}
	w.decision = d
	view := s.viewOf(d)
	old := w.view
	if view == old || w.down {
		return
	}
	w.view, w.past = view, append(w.past, view)
	s.log("%v installs epoch %d of %v", w, view.GetEpoch(), s.members(view))
	if old != nil && view.GetEpoch() != old.GetEpoch()+1 {
		s.fail("one job", "%v goes from epoch %d to %d", w, old.GetEpoch(), view.GetEpoch())
	}
	if _, known := s.decidedAt[view]; !known {
		s.decidedForFleet(d, old, view)
		s.decided(w, old, view)
	}
	if old == nil {
		w.late = s.now - s.decidedAt[view]
	}
	if len(s.views[view.GetEpoch()]) > 1 && inView(view, w) {
		s.checkAlone(w, view)
	}
}

// decided checks a view that nobody has installed before. It may take the place
// of one that only the dead knew, but only if that one never got anywhere,
// because a worker that it needed is in this one.
func (s *world) decided(leader *worker, old, view *pb.View) {
	s.decidedAt[view] = s.now
	members := s.members(view)
	for _, rival := range s.views[view.GetEpoch()] {
		s.overturned = true
		if len(members) > 0 && !slices.ContainsFunc(members, func(w *worker) bool { return inView(rival, w) }) {
			s.fail("one job", "%v carry on in epoch %d, as %v did", members, view.GetEpoch(), s.members(rival))
		}
	}
	s.views[view.GetEpoch()] = append(s.views[view.GetEpoch()], view)
	events := installed
	for _, w := range s.members(old) {
		if !w.down && w != leader && !slices.Contains(s.departed[view], w.id) && !slices.Contains(members, w) {
			if s.calm() && s.crashes == 0 || s.secure(w, old) {
				s.fail("no eviction without cause", "epoch %d leaves out %v", view.GetEpoch(), w)
			}
			w.evicted, events = true, events|eviction
		}
	}
	s.happen(events, leader, leader)
}

func (s *world) checkAlone(w *worker, view *pb.View) {
	for _, peer := range s.workers {
		rival := func(v *pb.View) bool { return v != view && v.GetEpoch() == view.GetEpoch() }
		if !peer.down && inView(peer.view, peer) && slices.ContainsFunc(peer.past, rival) {
			s.fail("one job", "%v and %v run in different views of epoch %d", w, peer, view.GetEpoch())
		}
	}
}

// checkProof requires that whomever a message counts as dead, is.
func (s *world) checkProof(w *worker, msg *pb.Control) {
	for _, id := range slices.Concat(msg.GetUpset().GetDead(), msg.GetPrepare().GetBallot().GetDead()) {
		if !s.worker(id).down {
			s.fail("proof of death is true", "%v counts %v as dead", w, s.worker(id))
		}
	}
}

func (s *world) calm() bool { return len(s.troubles) == 0 }

// inTouch reports whether two workers have never been out of touch for about a timeout.
func (s *world) inTouch(a, b *worker) bool {
	apart := max(a.late, b.late)
	for _, t := range s.troubles {
		if t.affects(a) || t.affects(b) {
			apart += t.lasts + beat
		}
	}
	return a.view != nil && b.view != nil && apart < timeout-beat
}

// secure reports whether a worker has stayed in touch with a majority of a view.
func (s *world) secure(w *worker, view *pb.View) bool {
	members, votes := s.members(view), 0
	for i, peer := range members {
		if !peer.down && s.inTouch(w, peer) {
			votes += 2
			if i == 0 {
				votes++
			}
		}
	}
	return votes > len(members)
}

// stranded reports whether a worker has been let go by a view that has itself
// lost its majority, and so cannot tell it.
func (s *world) stranded(w *worker) bool {
	return slices.ContainsFunc(s.views[w.view.GetEpoch()+1], func(next *pb.View) bool {
		return slices.Contains(s.departed[next], w.id) && len(next.GetMembers()) > 0 && !s.secure(w, next)
	})
}

// canProveAll reports whether a worker that has only ever seen crashes and exits
// holds a lease, and has proof of every one of them.
func (s *world) canProveAll(w *worker) bool {
	unproven := func(peer *worker) bool { return peer.down && !w.met[peer.id] || peer.view == nil }
	return s.calm() && !s.requireMajority && len(s.workers) <= 8 && w.started && inView(s.views[1][0], w) &&
		!slices.ContainsFunc(s.members(w.view), unproven)
}

// checkStop requires a cause of every worker that stops against its will.
func (s *world) checkStop(w *worker, err error) {
	switch {
	case err == nil:
		if slices.ContainsFunc(w.replicas, func(r *replica) bool { return !r.over && !r.leaving }) {
			s.fail("no eviction without cause", "%v stops cleanly with a replica that has not left", w)
		}
	case w.view == nil:
		if s.calm() && s.crashes == 0 && int(w.id) <= s.founders && w.self.GetFounders() > 0 {
			s.fail("the job starts", "%v stops: %v", w, err)
		}
	case !errors.Is(err, agree.ErrEvicted) && !errors.Is(err, agree.ErrNoQuorum):
		s.fail("no error without cause", "%v stops: %v", w, err)
	case errors.Is(err, agree.ErrEvicted) && slices.ContainsFunc(w.badLinks, func(peer *worker) bool { return !s.inTouch(w, peer) }):
		// Either end of a link that keeps failing may be the one to go.
	case !w.evicted && (s.secure(w, w.view) && !s.stranded(w) || s.canProveAll(w)):
		s.fail("the job survives", "%v stops: %v", w, err)
	}
}
