package calls_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
)

// failSends makes sends to rank 0 that fail in each way that is the sender's own doing. No receive may be open.
func failSends(ctx context.Context, g *rondo.Group) error {
	brief, cancel := context.WithTimeout(ctx, time.Millisecond)
	defer cancel()
	ended, cancel := context.WithCancel(ctx)
	cancel()
	x := []int{-1}
	return errors.Join(
		fails(context.DeadlineExceeded)(rondo.Send(brief, g, x, 0, 0)),
		fails(rondo.ErrInvalid)(rondo.Send(ctx, g, x, 0, 0, rondo.Compress(tensor.TypeFloat16))),
		fails(context.Canceled)(rondo.Send(ended, g, x, 0, 0)))
}

var retriedSends = jobs.NewScenario("retried sends", 2, func(ctx context.Context, g *rondo.Group) (err error) {
	const count = 4
	for _, open := range []int{1, count} {
		if g.Rank() == 1 {
			err = errors.Join(failSends(ctx, g), check.Err(rondo.Barrier(ctx, g)), post(ctx, g, 0, count, 1))
		} else {
			err = errors.Join(check.Err(rondo.Barrier(ctx, g)), collect(ctx, g, count, 1, open))
		}
		if err != nil {
			return err
		}
	}
	// The two ends are still in step.
	if g.Rank() == 1 {
		return post(ctx, g, 0, 1, 1)
	}
	got := []int{0}
	return isLetter(got, 1, 0)(rondo.Recv(ctx, g, got, 1, 0))
})

func TestRecvAnyPassesOverSendsThatHaveFailed(t *testing.T) { retriedSends.Run(t) }

// The sender gives up in mid-message, while a send before it is still under way too. The ledger returns a cancelled call
// ahead of its turn.
func TestRecvAnyOutlivesASenderThatGivesUpInMidMessage(t *testing.T) {
	const length = 1 << 14
	for _, spared := range []int{0, 1} {
		t.Run(fmt.Sprint(spared, " spared"), func(t *testing.T) {
			inBubble(t, 2, func(ctx context.Context, g *rondo.Group) (err error) {
				if g.Rank() == 0 {
					return collect(ctx, g, 3, length, 3)
				}
				settle(1)
				mortal, cancel := context.WithCancel(ctx)
				defer cancel()
				rondotest.From(ctx).AtChunk(20, func() {
					cancel()
					settle(1)
				})
				var handles []*rondo.Handle
				for n := range spared {
					handles = append(handles, rondo.StartSend(ctx, g, letter(1, n, length), 0, 0))
				}
				first := rondo.StartSend(mortal, g, letter(1, 8, length), 0, 0)
				second := rondo.StartSend(mortal, g, letter(1, 9, length), 0, 0)
				err = errors.Join(fails(context.Canceled)(first.Wait()), fails(context.Canceled)(second.Wait()))
				for n := spared; n < 3; n++ {
					handles = append(handles, rondo.StartSend(ctx, g, letter(1, n, length), 0, 0))
				}
				for _, h := range handles {
					err = errors.Join(err, check.Err(h.Wait()))
				}
				return err
			}, rondo.WithChunkSize(256))
		})
	}
}

var impatientSenders = jobs.NewScenario("impatient senders", 3, func(ctx context.Context, g *rondo.Group) error {
	const count, length = 30, 1000
	if g.Rank() == 0 {
		return collect(ctx, g, count, length, 1)
	}
	for n, attempt := 0, 0; n < count; attempt++ {
		brief, cancel := context.WithTimeout(ctx, time.Microsecond<<(attempt%4*6))
		_, err := rondo.Send(brief, g, letter(g.ID(), n, length), 0, 0)
		cancel()
		if err == nil {
			n++
		} else if ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
	return nil
})

func TestRecvAnyLosesAndRepeatsNothingWheneverSendersGiveUp(t *testing.T) { impatientSenders.Run(t) }

// The refused send cannot return before the one ahead of it, so a receive that took its place would lose its turn.
func TestRecvAnyKeepsItsTurnPastARefusedSend(t *testing.T) {
	const length = 1 << 14
	inBubble(t, 2, func(ctx context.Context, g *rondo.Group) error {
		if g.Rank() == 0 {
			settle(1)
			return collect(ctx, g, 3, length, 3)
		}
		send := func(n int, opts ...rondo.CallOption) *rondo.Handle {
			return rondo.StartSend(ctx, g, letter(1, n, length), 0, 0, opts...)
		}
		first := send(0)
		refused := send(9, rondo.Compress(tensor.TypeFloat16))
		second := send(1)
		third := send(2)
		return errors.Join(check.Err(first.Wait()), fails(rondo.ErrInvalid)(refused.Wait()), check.Err(second.Wait()), check.Err(third.Wait()))
	}, rondo.WithChunkSize(256))
}
