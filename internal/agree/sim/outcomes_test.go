package sim

import (
	"slices"

	"github.com/rondo-go/rondo/internal/agree"
	pb "github.com/rondo-go/rondo/messages"
)

// callKey names a call. An interruption frees numbers, so the generation is the epoch of the group's latest.
type callKey struct{ group, number, generation uint64 }

// version is one outcome of a call, and who saw it.
type version struct {
	result, members uint64
	large, failed   bool
	doubted         bool // it was redone or failed for want of word from a member that is gone
	seen            []*replica
}

// lost reports whether a replica is out of the job against its will, whether or
// not it knows.
func (r *replica) lost() bool {
	if r.w.stopped && r.w.err == nil {
		return !r.left
	}
	return r.w.down || r.w.evicted || r.over && !r.left
}

func (k *work) checkIntact() {
	if k.buffer != k.input {
		k.t.r.s.fail("input intact", "the input of %v is not restored", k)
	}
}

func (s *world) checkOutcome(k *work, outcome agree.Outcome) {
	s.returns++
	if outcome.Failure.GetCause() == pb.Failure_CAUSE_INTERRUPTED {
		s.checkInterrupted(k)
		return
	}
	switch {
	case outcome.Failure != nil:
		k.checkIntact()
	case k.buffer&^votes != k.expected(outcome.Team):
		s.fail("each contributor counts once", "%v does not have the result of %v", k, outcome.Team.Members)
	default:
		s.checkSuccess(k, outcome.Team)
		k.among = outcome.Team
	}
	if outcome.Failure.GetCause() == pb.Failure_CAUSE_MISMATCH && !s.mismatched[k.key()] {
		s.fail("no error without cause", "%v fails: %v", k, outcome.Failure)
	}
	if f := outcome.Failure; f != nil {
		s.checkFailure(k, f)
	}
	if outcome.Team != nil {
		s.checkLost(k, outcome)
		k.t.seen = outcome.Team
	}
	s.compare(k, k.version(outcome))
}

// checkSuccess requires that every member which a call needs has made that very
// call, and that the other end of a transfer has had the message.
func (s *world) checkSuccess(k *work, team *agree.Team) {
	var makers []uint32
	for _, other := range s.made[k.key()] {
		if other.call.Signature == k.call.Signature && (other.computed || !k.transfers() || other.root == other.t.r.id) {
			makers = append(makers, other.t.r.id)
		}
	}
	for _, id := range team.Members {
		if (k.requireAll || k.rooted() && id == k.root) && !slices.Contains(makers, id) {
			s.fail("success is true", "%v succeeds without r%d", k, id)
		}
	}
	if len(makers) < k.minimum() {
		s.fail("success is true", "%v succeeds, though only %v made it", k, makers)
	}
}

func (k *work) expected(team *agree.Team) (sum uint64) {
	switch {
	case k.shape == admitCall, k.shape == reduceCall && k.root != k.t.r.id:
		return k.input
	case k.shape == broadcastCall:
		return k.t.input(k.root, k.number)
	}
	for _, id := range team.Members {
		sum += k.t.input(id, k.number)
	}
	return sum
}

// checkLost requires that Lost names whoever died since the last call, and no other.
func (s *world) checkLost(k *work, outcome agree.Outcome) {
	before, team := k.t.seen, outcome.Team
	if before == team && len(outcome.Lost) == 0 {
		return
	}
	if team.Epoch < before.Epoch || team.Members[team.Rank] != k.t.r.id {
		s.fail("one outcome", "%v has team %v after %v", k, team, before)
	}
	gone := func(id uint32) bool { return slices.Contains(before.Members, id) && !slices.Contains(team.Members, id) }
	for i, id := range outcome.Lost {
		// A replica that was admitted and never told has no record.
		died := s.byID[id] == nil || slices.ContainsFunc(s.byID[id], (*replica).lost)
		if !gone(id) || !died || slices.Contains(outcome.Lost[:i], id) {
			s.fail("a clean exit is not a loss", "%v names r%d as lost", k, id)
		}
	}
	for _, id := range before.Members {
		quit := slices.ContainsFunc(s.byID[id], func(r *replica) bool { return r.quitting })
		if gone(id) && !quit && !slices.Contains(outcome.Lost, id) {
			s.fail("a loss is named", "%v does not name r%d as lost", k, id)
		}
	}
}

// version sums up an outcome.
func (k *work) version(outcome agree.Outcome) *version {
	v := &version{large: !k.call.Small, result: mix(k.buffer, k.call.Signature)}
	v.doubted = k.doubted || outcome.Failure != nil && k.inDoubt(k.t.group.Team())
	if f := outcome.Failure; f != nil {
		v.failed, v.result = true, mix(uint64(f.GetCause()), uint64(f.GetReplica()), uint64(len(f.GetText())), digest(f.GetRollCall().GetMissing()))
	} else if k.shape == admitCall || k.shape == reduceCall { // Their buffers differ by member.
		v.result = 0
	}
	if team := outcome.Team; team != nil {
		v.members = mix(team.Epoch, digest(team.Members))
		// An interruption may have spared some members a failed call that told the others of a loss.
		if k.generation == 0 {
			v.members = mix(v.members, digest(outcome.Lost))
		}
	}
	return v
}

// compare requires one outcome. Only a lost replica may have seen another: of a
// small call, of one that its death left in doubt, or under a decision that died
// with all who knew it. A failed call takes its members from the calls before it,
// which may be such ones.
func (s *world) compare(k *work, mine *version) {
	key, r := k.key(), k.t.r
	for _, v := range s.outcomes[key] {
		if v.result == mine.result && v.members == mine.members {
			mine = v
			continue
		}
		excusable := s.overturned || !v.large || k.call.Small || v.failed && v.result == mine.result || v.doubted || mine.doubted
		for _, witness := range v.seen {
			if !excusable || !witness.lost() && !r.lost() {
				s.fail("one outcome", "%v ends otherwise than at %v", k, witness)
			}
		}
	}
	if mine.seen == nil {
		s.outcomes[key] = append(s.outcomes[key], mine)
	}
	mine.seen = append(mine.seen, r)
}
