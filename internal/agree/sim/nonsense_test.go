package sim

import (
	"strings"
	"testing"

	"github.com/rondo-go/rondo/internal/prototest"
	pb "github.com/rondo-go/rondo/messages"
)

// TestNonsenseCausesNoPanic sends well-formed messages with arbitrary contents.
// They may wreck the job, but package agree must not panic.
func TestNonsenseCausesNoPanic(t *testing.T) {
	for seed := uint64(1); seed <= scale(2000); seed++ {
		s := newWorld(seed, nil)
		s.setup = busy(3)
		for i := range s.founders {
			s.spawn(i)
		}
		for range 40 {
			s.after(s.upTo(beat/10), nil, func() { s.sendNonsense(pick(s, s.workers...)) })
		}
		s.expectNoPanic(t)
	}
}

// expectNoPanic runs on past the simulator's checks, which nonsense fails too.
func (s *world) expectNoPanic(t *testing.T) {
	for range 20 {
		s.broken = nil
		s.runUntil(2 * beat)
		if s.broken != nil && panickedInAgree(s.broken.Error()) {
			t.Fatalf("seed %d: %v", s.seed, s.broken)
		}
		if s.broken != nil && strings.Contains(s.broken.Error(), "agree.(*Machine).input(") {
			return // The simulator itself has panicked in the middle of a machine's step, which is left half done.
		}
	}
}

// panickedInAgree reports whether a stack's first frame of this module is in
// package agree.
func panickedInAgree(failure string) bool {
	_, stack, _ := strings.Cut(failure, "\npanic(")
	_, frame, _ := strings.Cut(stack, "/rondo/internal/agree")
	return strings.HasPrefix(frame, ".")
}

func (s *world) sendNonsense(to *worker) {
	msg := &pb.Control{}
	bodies := msg.ProtoReflect().Descriptor().Oneofs().Get(0).Fields()
	prototest.Arbitrary(msg.ProtoReflect().Mutable(bodies.Get(s.rng.IntN(bodies.Len()))).Message().Interface(), s.rng.Uint64())
	msg.From, msg.Epoch = s.rng.Uint64N(4), to.view.GetEpoch()+pick[uint64](s, 0, 0, 0, 1)
	to.machine.Receive(to.clock(), msg)
}
