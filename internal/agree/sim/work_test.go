package sim

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/rondo-go/rondo/internal/agree"
	pb "github.com/rondo-go/rondo/messages"
)

type shape uint8

const (
	smallCall     shape = iota
	pollCall            // the small all-reduce that begins a Sync
	largeCall           // an all-reduce
	broadcastCall       // whose root has the result without hearing from anyone
	reduceCall          // whose other members are done without hearing from the root
	admitCall
)

// work is one replica's part in one call, in place on a buffer of one number.
type work struct {
	t          *thread
	call       agree.Entry
	number     uint64
	generation uint64
	shape      shape
	root       uint32
	requireAll bool
	needed     int // its MinSurvivors, which the ledger may clear

	input, buffer uint64
	timeouts      int // for stragglers, that it has waited
	attempt       int // events of an earlier one are void
	active        bool
	computed      bool // in any attempt
	doubted       bool // an attempt was in doubt, and is redone
	returned      bool
	failure       *pb.Failure
	among         *agree.Team // set if it succeeded
	overruled     bool        // a verdict of interruption failed it
}

func (k *work) key() callKey { return callKey{k.t.id, k.number, k.generation} }

func (k *work) String() string {
	return fmt.Sprintf("call %d of group %x at %v", k.number, k.t.id, k.t.r)
}

func (k *work) Describe() string { return "a collective" }

func (k *work) rooted() bool { return k.shape == broadcastCall || k.shape == reduceCall }

// minimum is the size below which the call fails. Sync runs in a job of any size.
func (k *work) minimum() int {
	if k.t.id != agree.World || k.shape == pollCall || k.shape == admitCall || k.call.Resumes {
		return 0
	}
	return k.t.r.s.minimum
}

// transfers reports whether the call is a Send or a Recv.
func (k *work) transfers() bool { return k.t.parent != nil && k.shape == broadcastCall }

func (k *work) Start(team *agree.Team) *pb.Failure {
	k.checkIntact()
	k.doubted = k.doubted || k.inDoubt(team)
	switch {
	case k.rooted() && !slices.Contains(team.Members, k.root):
		return &pb.Failure{Cause: pb.Failure_CAUSE_ROOT_LOST, Replica: k.t.r.id}
	case k.requireAll && len(team.Members) < len(k.t.first), len(team.Members) < k.minimum():
		return &pb.Failure{Cause: pb.Failure_CAUSE_RESIZED, Replica: k.t.r.id}
	}
	k.write(^k.input)
	k.needed = k.minSurvivors(team)
	k.call.MinSurvivors = k.needed
	if !k.active {
		k.active = true
		k.t.active++
	}
	if k.t.active > agree.Window {
		k.t.r.s.fail("bounded", "%v is under way with a whole window of others", k)
	}
	k.t.r.s.enter(k, team, false)
	return nil
}

func (k *work) minSurvivors(team *agree.Team) int {
	isRoot := k.root == k.t.r.id
	switch {
	case !k.rooted(), k.shape == reduceCall && isRoot, k.transfers() && !isRoot:
		return 0
	case k.shape == reduceCall || k.requireAll:
		return len(team.Members)
	}
	return k.minimum()
}

// inDoubt reports whether a team is too small for the last attempt's result to count.
func (k *work) inDoubt(team *agree.Team) bool { return k.computed && k.needed > len(team.Members) }

func (k *work) Confirm(team *agree.Team) { k.t.r.s.enter(k, team, true) }

func (k *work) Stop() { k.attempt++ }

func (k *work) Undo() {
	k.write(k.input)
	k.rest()
}

func (k *work) AppendResult(buf []byte) []byte { return binary.BigEndian.AppendUint64(buf, k.buffer) }

func (k *work) Adopt(result []byte) { k.write(binary.BigEndian.Uint64(result)) }

func (k *work) Return(outcome agree.Outcome) {
	r := k.t.r
	if r.s.trace != nil {
		r.s.log("%v returns %x, team %v, lost %v, failure %v", k, k.buffer, outcome.Team, outcome.Lost, outcome.Failure)
	}
	if k.returned {
		r.s.fail("one outcome", "%v returns twice", k)
	}
	k.returned = true
	k.failure = outcome.Failure
	k.rest()
	r.s.checkOutcome(k, outcome)
	k.t.returned(k, outcome)
	r.s.happen(returned, r.w, r.w)
}

func (k *work) rest() {
	if k.active {
		k.active = false
		k.t.active--
	}
}

func (k *work) write(value uint64) {
	if k.returned {
		k.t.r.s.fail("bounded", "the buffer of %v is written after it has returned", k)
	}
	k.buffer = value
}

func (k *work) cancel() {
	if r := k.t.r; !r.over && !k.returned {
		r.s.log("%v is cancelled", k)
		cause := pb.Failure_CAUSE_CANCELED
		if r.s.deadlines {
			cause = pb.Failure_CAUSE_DEADLINE
		}
		r.ledger.Object(&k.call, &pb.Failure{Cause: cause, Replica: r.id})
		r.afterInput()
	}
}
