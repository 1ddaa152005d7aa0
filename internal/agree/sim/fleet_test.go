package sim

import (
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rondo-go/rondo/internal/agree"
	pb "github.com/rondo-go/rondo/messages"
)

// This file has what programs do on purpose: they withdraw, interrupt and evict.

func TestFleets(t *testing.T) { runSeeds(t, simulateFleet, 1500) }

// simulateFleet runs one seed in which such acts come among faults of every other kind.
func simulateFleet(seed uint64, founders int, trace io.Writer) (*world, error) {
	s := newWorld(seed, trace)
	s.setup = s.drawSetup(founders)
	s.regroupIn = pick[uint64](s, 0, 4, 8)
	s.deadlines = s.chance(0.5)
	s.patience = pick(s, 0, 0, beat/5, timeout/2)
	if s.chance(0.6) {
		s.chaos()
	}
	for range 1 + s.rng.IntN(4) {
		if s.chance(0.6) {
			s.midway(s.act)
		} else {
			s.on(pick(s, upset, prepare, promise, accept, decision, installed), 1+s.rng.IntN(2*s.founders), s.act)
		}
	}
	s.log("%+v", s.setup)
	s.launch(pick(s, 0, time.Millisecond, 2*beat))
	return s, s.finish()
}

// act has the replicas of some workers do one thing, at about the same time.
func (s *world) act(actor, _ *worker) {
	deed := pick(s, (*replica).withdraw, (*replica).interruptAny, (*replica).interruptAny, (*replica).evictAny)
	for _, w := range append(s.some(s.rng.IntN(3)), actor) {
		s.after(s.latency(), nil, func() { s.inside(w, deed) })
	}
}

func (r *replica) running() bool { return !r.over && !r.leaving && r.main != nil }

func (r *replica) withdraw() {
	if r.running() {
		r.s.log("%v withdraws", r)
		r.leaving = true
		r.quitting = true
		r.withdrawn = true
		r.ledger.Withdraw()
		r.afterInput()
	}
}

func (r *replica) interruptAny() {
	if r.running() {
		t := pick(r.s, r.main, pick(r.s, r.opened...))
		if t.parent == nil && !t.closing {
			t.interrupt()
		}
	}
}

func (t *thread) interrupt() {
	r := t.r
	r.s.log("%v interrupts group %x", r, t.id)
	r.s.interrupted[t.id] = true
	r.ledger.Interrupt(t.group, &pb.Failure{Cause: pb.Failure_CAUSE_INTERRUPTED, Replica: r.id})
	r.afterInput()
}

// noteInterruptions comes before a decision is installed.
func (r *replica) noteInterruptions(d *pb.Decision) {
	for _, v := range d.GetVerdicts() {
		if v.GetInterruption() != nil {
			r.generations[v.GetGroup()] = d.GetView().GetEpoch()
		}
	}
}

// restartThreads comes after. It has those of an interrupted group go on from its next number, even if they had ended.
func (r *replica) restartThreads(d *pb.Decision) {
	for _, t := range r.opened {
		top := t
		if t.parent != nil {
			top = t.parent
		}
		if r.generations[top.id] != d.GetView().GetEpoch() || top.closing || t.group.Closed() {
			continue
		}
		if t.open > 0 {
			r.s.fail("no silent hang", "%v has %d calls open in group %x after its interruption", r, t.open, t.id)
		}
		t.next = t.group.Begun()
		t.blocked = false
		t.admit = false
		if t.ended {
			t.ended = false
			r.threads++
		}
		t.wake()
	}
}

// recover resumes an interrupted group. A pair waits until its parent's thread has.
func (t *thread) recover() {
	if t.parent != nil {
		t.r.s.after(beat/10, t.r.w, t.wake)
		return
	}
	t.resume()
	t.wake()
}

func (t *thread) resume() *work {
	k := &work{t: t, number: t.next, shape: smallCall, call: agree.Entry{Signature: 3, Resumes: true}}
	t.begin(k)
	t.r.afterInput()
	return k
}

func (r *replica) evictAny() {
	if r.running() {
		r.evict(pick(r.s, r.main.group.Team().Members...))
	}
}

func (r *replica) evict(victim uint32) {
	r.s.log("%v asks to evict r%d", r, victim)
	r.s.accused[victim] = true
	r.ledger.Evict(victim, "asked")
	r.afterInput()
}

func (k *work) becomeOverdue() {
	if r := k.t.r; !r.over && !k.returned {
		if k.timeouts++; k.timeouts == 1 {
			r.s.overdue[k.key()]++
			r.s.after(r.s.patience, r.w, k.becomeOverdue)
		}
		r.ledger.Overdue(&k.call, k.timeouts)
		r.afterInput()
	}
}

// report counts a replica as held up while it has any call open.
func (r *replica) report() *pb.ReplicaReport {
	report := r.ledger.Pause()
	report.HeldUp = r.s.patience > 0 && slices.ContainsFunc(r.ledger.Logs(), func(g *agree.Log) bool { return g.Oldest() != nil })
	return report
}

func (r *replica) obeyEvictions(d *pb.Decision) {
	if agree.EvictionOf(d, r.id) == nil || r.over {
		return
	}
	if !r.s.accused[r.id] && !r.s.keptWaiting(r) {
		r.s.fail("no eviction without cause", "%v is told to go", r)
	}
	r.kill()
}

// fleetRecord is what the checks remember of those acts.
type fleetRecord struct {
	interrupted map[uint64]bool     // by group
	generations map[*pb.View]uint64 // of the world group
	accused     map[uint32]bool
	overdue     map[callKey]int // at how many members
}

func newFleetRecord() fleetRecord {
	return fleetRecord{interrupted: map[uint64]bool{}, generations: map[*pb.View]uint64{}, accused: map[uint32]bool{}, overdue: map[callKey]int{}}
}

// decidedForFleet looks at a decision that nobody has installed before.
func (s *world) decidedForFleet(d *pb.Decision, old, view *pb.View) {
	s.generations[view] = s.generations[old]
	for _, v := range d.GetVerdicts() {
		if v.GetGroup() == agree.World && v.GetInterruption() != nil {
			s.generations[view] = view.GetEpoch()
		}
	}
}

// keptWaiting reports whether some call has been overdue at two members, the least that can be a majority, other than r.
func (s *world) keptWaiting(r *replica) bool {
	for key, count := range s.overdue {
		if count >= 2 && slices.ContainsFunc(s.made[key], func(k *work) bool { return k.t.r != r }) {
			return true
		}
	}
	return false
}

func (s *world) checkInterrupted(k *work) {
	k.checkIntact()
	if !s.interrupted[k.t.id] && (k.t.parent == nil || !s.interrupted[k.t.parent.id]) {
		s.fail("no error without cause", "%v is interrupted", k)
	}
	// Without a verdict on its group, the call had not started and its number is simply used again.
	k.overruled = k.t.r.generations[k.t.id] != k.generation
}

// checkFailure requires that a call fails only for something that happened to that very call, and not
// to an earlier one with its number.
func (s *world) checkFailure(k *work, f *pb.Failure) {
	objected := func(other *work) bool { return other.call.Objection != nil }
	if f.GetCause() != pb.Failure_CAUSE_MISMATCH && !slices.ContainsFunc(s.made[k.key()], objected) {
		s.fail("no error without cause", "%v fails: %v", k, f)
	}
}

// checkSuccesses follows a run. A call that has had another outcome at a survivor was interrupted at none, and
// one that has succeeded has no input of a replica that withdrew from it.
func (s *world) checkSuccesses() {
	if s.overturned {
		return
	}
	var broken []*work
	for _, made := range s.made {
		i := slices.IndexFunc(made, func(k *work) bool { return k.among != nil && !k.t.r.lost() })
		failed := slices.ContainsFunc(made, func(k *work) bool { return k.failure != nil && !k.interrupted() && !k.t.r.lost() })
		for _, k := range made {
			counts := i >= 0 && k.t.r.withdrawn && !k.returned && k.countsIn(made[i])
			if !k.t.r.lost() && (counts || k.overruled && (i >= 0 || failed && !k.call.Resumes)) {
				broken = append(broken, k)
			}
		}
	}
	if len(broken) > 0 {
		first := slices.MinFunc(broken, func(a, b *work) int { return strings.Compare(a.String(), b.String()) })
		s.fail("one outcome", "%v has ended otherwise elsewhere", first)
	}
}

// countsIn reports whether another member's success rests on this one's part.
func (k *work) countsIn(success *work) bool {
	passive := success.shape == admitCall || success.shape == broadcastCall && success.root != k.t.r.id && !success.transfers()
	return !passive && slices.Contains(success.among.Members, k.t.r.id)
}
