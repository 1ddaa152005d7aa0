package engine_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/reference"
	"github.com/rondo-go/rondo/tests/internal/scale"
)

const (
	messageLength = 256 << 10 / 8
	// backlog is a number of messages that no link has the credit for.
	backlog = 400
)

// messages are windows on one slice, so that they all differ and yet need little memory.
type messages []int64

func newMessages(count int) messages {
	m := make(messages, count+messageLength)
	for i := range m {
		m[i] = int64(i)
	}
	return m
}

func (m messages) of(tag int) []int64 { return m[tag:][:messageLength] }

// start begins to send every message from rank 0 to rank 1, each under its own
// tag, and returns on both once rank 1 has heard from rank 0 after that.
func (m messages) start(ctx, sendCtx context.Context, g *rondo.Group) (sends []*rondo.Handle, err error) {
	if g.Rank() == 0 {
		for tag := range len(m) - messageLength {
			sends = append(sends, rondo.StartSend(sendCtx, g, m.of(tag), 1, tag))
		}
	}
	return sends, reference.StillWorks(ctx, g, 2)
}

// receive has rank 1 take the messages with the given tags, in that order.
func (m messages) receive(ctx context.Context, g *rondo.Group, tags []int) error {
	if g.Rank() != 1 {
		return nil
	}
	got := make([]int64, messageLength)
	for _, tag := range tags {
		if err := errors.Join(check.Err(rondo.Recv(ctx, g, got, 0, tag)), check.Equal(got, m.of(tag))); err != nil {
			return fmt.Errorf("tag %d: %w", tag, err)
		}
	}
	return nil
}

func shuffled(count int) []int { return rand.New(rand.NewPCG(1, 2)).Perm(count) }

func liveMiB() float64 {
	runtime.GC()
	runtime.GC() // The second empties every sync.Pool.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

var earlyMessages = jobs.NewScenario("early messages", 2, func(ctx context.Context, g *rondo.Group) error {
	// The messages come to 500 MiB, or 100 under the race detector. The limit has room
	// for the records of the calls at both ends, which share a heap in some layouts.
	const limitMiB = 24
	count := scale.Repeats(2000)
	m := newMessages(count)
	before := liveMiB()
	if _, err := rondo.Barrier(ctx, g); err != nil {
		return err
	}
	sends, err := m.start(ctx, ctx, g)
	if err != nil || g.Rank() == 0 {
		return errors.Join(err, waitAll(sends))
	}
	for tags := range slices.Chunk(shuffled(count), count/8) {
		if added := liveMiB() - before; added > limitMiB {
			return fmt.Errorf("the receiver's heap has grown by %.0f MiB, want at most %d", added, limitMiB)
		}
		if err := m.receive(ctx, g, tags); err != nil {
			return err
		}
	}
	return nil
})

func TestMessagesWaitAtTheirSenderAndAreReceivedInAnyOrder(t *testing.T) { earlyMessages.Run(t) }

// exchange sends a message each way under a tag that no backlog uses.
func exchange(ctx context.Context, g *rondo.Group, length int) error {
	const tag = 30000
	peer := 1 - g.Rank()
	got := make([]int64, length)
	recv := rondo.StartRecv(ctx, g, got, peer, tag)
	_, err := rondo.Send(ctx, g, filled(1+g.Rank(), length), peer, tag)
	return errors.Join(err, check.Err(recv.Wait()), holds(got, 1+peer))
}

// linkWorks moves small and large data both ways, in transfers and in collectives.
func linkWorks(ctx context.Context, g *rondo.Group) error {
	for _, length := range []int{0, 1, messageLength, 1 << 20} {
		if err := errors.Join(exchange(ctx, g, length), sumsOnes(ctx, g, length, rondo.Sum)); err != nil {
			return fmt.Errorf("%d elements: %w", length, err)
		}
	}
	return nil
}

var overtaking = jobs.NewScenario("overtaking", 2, func(ctx context.Context, g *rondo.Group) error {
	m := newMessages(backlog)
	sends, err := m.start(ctx, ctx, g)
	tags := shuffled(backlog)
	slices.Sort(tags)
	slices.Reverse(tags) // Each has all the others ahead of it.
	return errors.Join(err, linkWorks(ctx, g), m.receive(ctx, g, tags), waitAll(sends))
})

func TestAMessageWithNoCreditDoesNotBlockOneThatIsAwaited(t *testing.T) { overtaking.Run(t) }

func allFail(handles []*rondo.Handle, target error) error {
	for i, h := range handles {
		if err := check.Failed(check.Err(h.Wait()), target); err != nil {
			return fmt.Errorf("call %d: %w", i, err)
		}
	}
	return nil
}

var cancelledBacklog = jobs.NewScenario("cancelled backlog", 2, func(ctx context.Context, g *rondo.Group) error {
	mortal, cancel := context.WithCancel(ctx)
	m := newMessages(backlog)
	sends, err := m.start(ctx, mortal, g)
	cancel()
	cancelled := allFail(sends, context.Canceled)
	clear(m)
	return errors.Join(err, cancelled, linkWorks(ctx, g))
})

func TestCancelledMessagesLeaveTheLinkWorking(t *testing.T) { cancelledBacklog.Run(t) }

var orphanedBacklog = jobs.NewScenario("orphaned backlog", 2, func(ctx context.Context, g *rondo.Group) error {
	sends, err := newMessages(backlog).start(ctx, ctx, g)
	if err != nil {
		return err
	}
	if err := jobs.Doom(ctx, g, 1); err != nil {
		return err
	}
	return errors.Join(allFail(sends, rondo.ErrResized), reference.StillWorks(ctx, g, 1))
})

func TestWaitingMessagesFailWhenTheirReceiverDies(t *testing.T) { orphanedBacklog.Run(t) }
