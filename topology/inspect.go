package topology

import (
	"errors"
	"fmt"
	"slices"
)

// These bound the memory that a schedule can make [Check] use.
const (
	maxScratch      = 64
	maxSlotsPerRank = 4
)

// inspector finds the faults that show in one schedule without running it. A
// schedule that passes refers only to ranks, buffers and parts that exist.
type inspector struct {
	*Schedule
	spec            Spec
	rank            int
	inputs, outputs int
	sent, received  []int // messages so far, by peer
	uses            tracker
}

// inspect must have passed the ranks before this one.
func inspect(spec Spec, schedules []*Schedule, rank int) error {
	in := inspector{
		Schedule: schedules[rank], spec: spec, rank: rank,
		sent: make([]int, spec.Ranks), received: make([]int, spec.Ranks),
	}
	in.inputs, in.outputs = spec.buffers(rank)
	if err := in.header(schedules[0]); err != nil {
		return err
	}
	for r, round := range in.Rounds {
		for i := range round {
			if err := in.step(&round[i]); err != nil {
				return atStep(r, i, err)
			}
		}
		in.uses.nextRound()
	}
	return nil
}

func (in *inspector) header(first *Schedule) error {
	if in.Schedule == nil {
		return errors.New("the schedule is nil")
	}
	c, widest := in.spec.Collective, in.Parts
	if c.byRank() {
		widest = in.spec.Ranks
	}
	mostScratch := maxScratch
	if c == ReduceShards {
		mostScratch = max(mostScratch, in.inputs) // Each run of shards may need somewhere to combine.
	}
	switch {
	case in.Parts < 1 || in.Parts > maxRanks:
		return fmt.Errorf("it has %d parts: use 1 to %d", in.Parts, maxRanks)
	case in.Widest < 1 || in.Widest > widest:
		return fmt.Errorf("its Widest is %d: use 1 to %d", in.Widest, widest)
	case in.Parts != first.Parts || in.Widest != first.Widest:
		return errors.New("it disagrees with rank 0 on Parts or Widest")
	case in.Scratch < 0 || in.Scratch > mostScratch:
		return fmt.Errorf("it has %d scratch buffers: use 0 to %d", in.Scratch, mostScratch)
	case c.byRank() && in.Parts != 1:
		return errors.New("its buffers differ in length, so it must have one part")
	case c.byRank() && !c.combines() && in.Scratch > 0:
		return errors.New("its buffers differ in length, so it cannot have scratch")
	}
	return in.relay()
}

func (in *inspector) relay() error {
	switch {
	case len(in.Slots) > 0 && !in.spec.Collective.byRank():
		return errors.New("it has no entry for each rank, so it cannot have slots")
	case len(in.Slots) > maxSlotsPerRank*in.spec.Ranks:
		return fmt.Errorf("it has %d slots: use up to %d", len(in.Slots), maxSlotsPerRank*in.spec.Ranks)
	case slices.ContainsFunc(in.Slots, func(rank int) bool { return rank < 0 || rank >= in.spec.Ranks }):
		return errors.New("one of its slots is for a rank that is not in the group")
	}
	return nil
}

func (in *inspector) step(s *Step) error {
	if err := in.shape(s); err != nil {
		return err
	}
	for _, r := range [...]*Ref{&s.A, &s.B, &s.Dst} {
		if err := in.operand(r, &s.A); err != nil {
			return err
		}
	}
	if s.Dst.overlapsInPart(s.A) || s.Dst.overlapsInPart(s.B) {
		return errors.New("its destination overlaps an operand in part")
	}
	if !in.uses.admit(s, in.Parts) {
		return errors.New("it conflicts with an earlier step of its round")
	}
	switch {
	case s.Action == Send:
		return in.message(s, in.sent)
	case s.Receives():
		return in.message(s, in.received)
	}
	return nil
}

// shape checks that a step has the operands that its action needs.
func (in *inspector) shape(s *Step) error {
	switch {
	case s.Action > Combine:
		return fmt.Errorf("action %d is unknown", s.Action)
	case s.A.Buffer == 0, (s.B.Buffer != 0) != (s.Action == Combine), (s.Dst.Buffer == 0) != (s.Action == Send):
		return errors.New("its operands do not fit its action")
	case s.Dst.Buffer == Input:
		return errors.New("it writes to an input")
	case s.Dst.Buffer == Incoming, s.A.Buffer == Incoming && (s.Action == Send || s.B.Buffer == Incoming):
		return errors.New("an incoming message can only be one operand of a copy or a combine")
	case s.Action == Combine && !in.spec.Collective.combines():
		return errors.New("it combines, but the collective has no op")
	}
	return nil
}

func (in *inspector) operand(r, first *Ref) error {
	switch {
	case r.Buffer == 0:
		return nil
	case r.Index < 0 || r.Index >= in.count(r.Buffer):
		return fmt.Errorf("the rank has no %s", r.name())
	case r.Lo < 0 || r.Lo >= r.Hi || r.Hi > in.parts(r.Buffer):
		return fmt.Errorf("parts [%d,%d) are not a range within [0,%d)", r.Lo, r.Hi, in.parts(r.Buffer))
	case r.width() != first.width(), r.Lo != first.Lo && !in.spec.Collective.byRank():
		return errors.New("its operands name different parts")
	}
	return nil
}

// parts returns how many parts or slots a kind of buffer has.
func (in *inspector) parts(b Buffer) int {
	switch b {
	case Relay:
		return len(in.Slots)
	case Incoming:
		return max(in.Parts, len(in.Slots))
	default:
		return in.Parts
	}
}

func (in *inspector) count(b Buffer) int {
	switch b {
	case Input:
		return in.inputs
	case Output:
		return in.outputs
	case Scratch:
		return in.Scratch
	case Incoming, Relay:
		return 1
	default:
		return 0
	}
}

func (in *inspector) message(s *Step, counts []int) error {
	switch {
	case s.Peer < 0 || s.Peer >= in.spec.Ranks || s.Peer == in.rank:
		return fmt.Errorf("peer %d is not another rank of the group", s.Peer)
	case s.Seq != counts[s.Peer]:
		return fmt.Errorf("its Seq is %d, but should be %d", s.Seq, counts[s.Peer])
	case s.A.Hi-s.A.Lo > in.Widest:
		return fmt.Errorf("its message is wider than Widest, which is %d", in.Widest)
	}
	counts[s.Peer]++
	return nil
}

var bufferNames = []string{0: "none", Input: "input", Output: "output", Scratch: "scratch", Incoming: "message", Relay: "relay"}

func (r Ref) name() string {
	return fmt.Sprintf("%s %d", nameOf(r.Buffer, "buffer", bufferNames), r.Index)
}

func (r Ref) overlapsInPart(other Ref) bool {
	return r != other && r.Buffer == other.Buffer && r.Index == other.Index && r.Lo < other.Hi && other.Lo < r.Hi
}
