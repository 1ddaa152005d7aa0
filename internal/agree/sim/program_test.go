package sim

import (
	"slices"
	"time"

	"github.com/rondo-go/rondo/internal/agree"
	pb "github.com/rondo-go/rondo/messages"
)

// setup is a job and the program that its replicas run.
type setup struct {
	founders        int
	replicas        int // at most, in each worker
	requireMajority bool
	minimum         int // of replicas, for calls on the world group

	calls     uint64        // on the world group
	depth     int           // how many a replica keeps open
	think     time.Duration // between calls, on average
	largeIn   uint64        // one call in so many is large; 0 for none
	syncIn    uint64        // or is a Sync
	regroupIn uint64        // or makes a subgroup or a pair
	blunders  float64       // the chance that a replica cancels or botches a call, or leaves early

	peers     bool          // the founders have no ranks
	deadlines bool          // calls are cancelled by those
	patience  time.Duration // the straggler timeout, or 0
}

func oneIn(n, hash uint64) bool { return n > 0 && hash%n == 0 }

// thread makes one replica's calls on one group. Which calls depends only on
// the seed, the group and the call's number, so a joiner can fall in anywhere.
type thread struct {
	r      *replica
	id     uint64
	group  *agree.Log
	parent *thread  // of a pair
	first  []uint32 // whom roots and pairs are drawn from
	epoch  uint64   // the group's first
	seen   *agree.Team

	next, end uint64
	open      int
	active    int // calls that are moving data
	blocked   bool
	admit     bool // the next call admits joiners
	awake     bool
	ended     bool
	closing   bool
}

func (r *replica) newMain(d *pb.Decision) *thread {
	g := r.ledger.Log(agree.World)
	t := &thread{r: r, id: agree.World, group: g, epoch: 1, seen: g.Team(), end: r.s.calls}
	for id := range uint32(r.s.founders) {
		t.first = append(t.first, id)
	}
	for _, v := range d.GetVerdicts() {
		if v.GetGroup() == agree.World {
			t.next = v.GetCommit()
		}
	}
	if r.s.chance(4 * r.s.blunders) {
		t.end = r.s.rng.Uint64N(t.end)
	}
	r.threads++
	r.opened = append(r.opened, t)
	r.generations[agree.World] = r.s.generations[r.s.viewOf(d)]
	return t
}

func (t *thread) hash(number, salt uint64) uint64 { return mix(t.r.s.seed, t.id, number, salt) }

// pause is how long the replica computes before its next call. Most of the
// time goes into a few long pauses, so that calls come in bursts.
func (t *thread) pause() time.Duration {
	s, burst := t.r.s, uint64(t.r.s.depth+5)
	switch {
	case t.admit || !oneIn(burst, t.hash(t.next, 'p')):
		return s.latency()
	case s.chance(s.blunders):
		return s.upTo(2 * timeout)
	}
	return time.Duration(t.hash(t.next, 't')%uint64(2*s.think*time.Duration(burst)+1)) + s.latency()
}

func (t *thread) wake() {
	if !t.awake && !t.ended {
		t.awake = true
		t.r.s.after(t.pause(), t.r.w, t.step)
	}
}

func (t *thread) step() {
	t.awake = false
	r := t.r
	syncs := t.id == agree.World && (t.admit || oneIn(r.s.syncIn, t.next+1))
	switch {
	case r.over || r.leaving || t.blocked:
	case t.parent != nil && t.parent.closing:
		t.finish()
	case t.group.Interruption() != nil:
		t.recover()
	case t.next >= t.end:
		if t.open == 0 || r.s.chance(r.s.blunders) {
			t.finish()
		}
	case t.open < r.s.depth && (!syncs || t.open == 0):
		// Sync does not compute between its calls.
		if t.begin(t.nextCall(syncs)); !t.blocked {
			t.wake()
		}
	}
	r.afterInput()
}

func (t *thread) finish() {
	r := t.r
	t.ended = true
	// A replica with calls still open, or still to make, must tell the others.
	if t.id != agree.World && t.parent == nil && (t.open > 0 || r.s.chance(0.5)) {
		t.closing, r.quitting = true, true
		r.ledger.Close(t.group)
	}
	if r.threads--; r.threads == 0 || t == r.main && (t.end < r.s.calls || t.open > 0) {
		r.leave()
	}
}

func (t *thread) nextCall(syncs bool) *work {
	s := t.r.s
	k := &work{t: t, number: t.next, shape: smallCall}
	switch {
	case t.admit:
		k.shape = admitCall
	case syncs:
		k.shape = pollCall
	case t.parent != nil || oneIn(s.largeIn, t.hash(t.next, 'l')):
		k.shape = largeCall + shape(t.hash(t.next, 'b')%3)
		k.root = t.first[t.hash(t.next, 'r')%uint64(len(t.first))]
	}
	k.requireAll = k.transfers() || !syncs && oneIn(16, t.hash(t.next, 'a'))
	k.call.Signature = t.hash(t.next, uint64(k.shape)) | 1
	if !syncs && s.chance(s.blunders) {
		k.call.Signature = t.hash(t.next, uint64(t.r.id+1)<<8) | 1
		k.shape, k.root = pick(s, k.shape, broadcastCall), t.r.id
		s.mismatched[callKey{t.id, t.next, t.r.generations[t.id]}] = true
	} else if s.chance(s.blunders / 2) {
		k.call.Signature, k.call.Objection = 0, &pb.Failure{Replica: t.r.id, Text: "bad argument"}
	}
	return k
}

func (t *thread) begin(k *work) {
	r := t.r
	k.input = t.input(r.id, k.number)
	if k.shape == pollCall && r.w.joiners {
		k.input++
	}
	k.buffer = k.input
	k.call.Work, k.call.Small, k.call.Admits = k, k.shape <= pollCall, k.shape == admitCall
	t.blocked, t.admit = k.shape == pollCall || k.shape == admitCall, false
	t.next++
	t.open++
	k.generation = r.generations[t.id]
	r.s.made[k.key()] = append(r.s.made[k.key()], k)
	r.ledger.Begin(t.group, &k.call)
	if k.call.Number() != k.number {
		r.s.fail("one outcome", "%v got the number %d", k, k.call.Number())
	}
	if r.s.chance(r.s.blunders) {
		r.s.after(r.s.upTo(pick(r.s, time.Millisecond, beat)), r.w, k.cancel)
	}
	if r.s.patience > 0 {
		r.s.after(r.s.patience, r.w, k.becomeOverdue)
	}
}

// votes masks the part of a value in which Sync counts who knows of joiners.
const votes = 1<<16 - 1

func (t *thread) input(replica uint32, number uint64) uint64 {
	return mix(t.id, number, uint64(replica)) &^ votes
}

// returned goes on with the program after a call.
func (t *thread) returned(k *work, outcome agree.Outcome) {
	t.open--
	if k.shape == pollCall || k.shape == admitCall {
		t.blocked, t.admit = false, k.shape == pollCall && outcome.Failure == nil && k.buffer&votes > 0
	}
	t.wake()
	hash := t.hash(k.number, 'g')
	switch {
	case t.parent != nil || outcome.Failure != nil:
	case t.id == agree.World && oneIn(t.r.s.regroupIn, hash):
		side := func(id uint32) uint64 { return mix(hash, uint64(id)) % 2 }
		members := slices.DeleteFunc(slices.Clone(outcome.Team.Members), func(id uint32) bool { return side(id) != side(t.r.id) })
		t.fork(mix(hash, side(t.r.id), outcome.Team.Epoch), nil, outcome.Team.Epoch, members)
	case oneIn(t.r.s.regroupIn/2, hash>>16):
		n := uint64(len(t.first))
		pair := []uint32{t.first[hash>>24%n], t.first[hash>>40%n]}
		if pair[0] != pair[1] && slices.Contains(pair, t.r.id) {
			t.fork(hash, t, t.epoch, pair)
		}
	}
}

// fork opens a subgroup or a pair, at this replica's own pace, and runs its calls.
func (t *thread) fork(id uint64, parent *thread, epoch uint64, members []uint32) {
	r := t.r
	child := &thread{r: r, id: id, parent: parent, first: members, epoch: epoch, end: 1 + id%4}
	r.threads++
	r.s.after(r.s.upTo(pick(r.s, time.Millisecond, time.Millisecond, timeout/2)), r.w, func() {
		var parentID uint64
		if parent != nil {
			parentID = parent.id
		}
		if !r.over && !r.leaving && (parent == nil || !parent.closing) {
			r.s.log("%v opens group %x of %v", r, id, members)
			child.group, child.seen = r.ledger.Open(id, parentID, epoch, members)
			child.next = child.group.Begun() // It is not 0 if the group has been interrupted already.
			r.opened = append(r.opened, child)
		}
		child.step()
	})
}
