package calls_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/reference"
)

// Replica 1 dies with a message on offer, 2 sends one and leaves, and 3 dies idle.
var dyingSenders = jobs.NewScenario("dying senders", 4, func(ctx context.Context, g *rondo.Group) error {
	if g.ID() == 1 {
		rondo.StartSend(ctx, g, letter(1, 0, 1), 0, 0)
	}
	if err := jobs.Doom(ctx, g, 1); err != nil {
		return err
	}
	if err := reference.StillWorks(ctx, g, 3); err != nil {
		return err
	}
	x := []int{7}
	switch g.ID() {
	case 2:
		return post(ctx, g, 0, 1, 1)
	case 3:
		_, _ = rondo.Recv(ctx, g, x, 0, 1) // Replica 0 says when.
		return jobs.ErrDoomed
	}
	err := nextIs(ctx, g, 0, 2, 0, 1)
	last := rondo.StartRecvAny(ctx, g, x, 0)
	_, _ = rondo.Send(ctx, g, []int{0}, 2, 1) // Replica 3 may die before it says thanks.
	return errors.Join(err, fails(rondo.ErrResized)(last.Wait()), fails(rondo.ErrResized)(rondo.RecvAny(ctx, g, x, 5)),
		check.Equal(x, []int{7}), check.Equal(g.Members(), []rondo.ID{0, 2, 3}))
})

func TestRecvAnyPassesOverTheDeadUntilNobodyIsLeft(t *testing.T) { dyingSenders.Run(t) }

func TestRecvAnyWaitsOnWhileAnyMemberIsLeft(t *testing.T) {
	inBubble(t, 4, func(ctx context.Context, g *rondo.Group) error {
		settle(g.Rank())
		switch g.ID() {
		case 1:
			rondotest.From(ctx).Kill(1)
			return nil
		case 2:
			return nil
		case 3:
			return post(ctx, g, 0, 1, 1)
		}
		return nextIs(ctx, g, 0, 3, 0, 1)
	})
}

func TestRecvAnyFailsInAGroupOfOne(t *testing.T) {
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		alone, _, err := rondo.Split(ctx, g, g.Rank(), 0)
		return errors.Join(err, fails(rondo.ErrResized)(rondo.RecvAny(ctx, alone, []int{0}, 0)), reference.StillWorks(ctx, g, 2))
	})
}

func TestRecvAnyOutlivesASenderThatDiesInMidMessage(t *testing.T) {
	const length = 1 << 14
	for _, another := range []bool{true, false} {
		t.Run(fmt.Sprint("another sends: ", another), func(t *testing.T) {
			inBubble(t, 3, func(ctx context.Context, g *rondo.Group) error {
				settle(g.Rank())
				switch {
				case g.ID() == 1:
					cluster := rondotest.From(ctx)
					cluster.AtChunk(40, func() { cluster.Kill(1) })
					return post(ctx, g, 0, 1, length)
				case g.ID() == 2 && another:
					return post(ctx, g, 0, 1, length)
				case g.ID() == 2:
					return nil
				case another:
					return nextIs(ctx, g, 0, 2, 0, length)
				}
				x := make([]int, length)
				return errors.Join(fails(rondo.ErrResized)(rondo.RecvAny(ctx, g, x, 0)), check.Equal(x, make([]int, length)))
			}, rondo.WithChunkSize(256))
		})
	}
}

// A view change must neither lose the messages on offer nor offer them twice.
func TestRecvAnyFindsMessagesThatWaitedThroughAFault(t *testing.T) {
	for name, fault := range map[string]func(*rondotest.Cluster){
		"a bystander dies":     func(c *rondotest.Cluster) { c.Kill(2) },
		"the link is reset":    func(c *rondotest.Cluster) { c.Reset(0, 1) },
		"its reducer crashes":  func(c *rondotest.Cluster) { c.CrashActor(rondotest.Reducer(0, 0)) },
		"the sender's crashes": func(c *rondotest.Cluster) { c.CrashActor(rondotest.Reducer(1, 0)) },
	} {
		for _, length := range letterLengths {
			t.Run(fmt.Sprintf("%s/%d elements", name, length), func(t *testing.T) {
				inBubble(t, 3, func(ctx context.Context, g *rondo.Group) error {
					switch g.ID() {
					case 1:
						return post(ctx, g, 0, 2, length)
					case 2:
						settle(20)
						return nil
					}
					settle(1)
					fault(rondotest.From(ctx))
					settle(1)
					return errors.Join(nextIs(ctx, g, 0, 1, 0, length), nextIs(ctx, g, 0, 1, 1, length),
						fails(rondo.ErrResized)(rondo.RecvAny(ctx, g, make([]int, length), 0)))
				})
			})
		}
	}
}

var cancelledReceives = jobs.NewScenario("cancelled receives", 3, func(ctx context.Context, g *rondo.Group) error {
	if g.Rank() > 0 {
		return errors.Join(reference.StillWorks(ctx, g, 3), post(ctx, g, 0, 1, 1))
	}
	x := []int{7}
	mortal, cancel := context.WithCancel(ctx)
	h := rondo.StartRecvAny(mortal, g, x, 0)
	cancel()
	brief, cancel := context.WithTimeout(ctx, time.Millisecond)
	defer cancel()
	got := []int{0}
	return errors.Join(
		fails(context.Canceled)(h.Wait()),
		fails(context.Canceled)(rondo.RecvAny(mortal, g, x, 0)),
		fails(context.DeadlineExceeded)(rondo.RecvAny(brief, g, x, 0)),
		reference.StillWorks(ctx, g, 3),
		isLetter(got, 2, 0)(rondo.Recv(ctx, g, got, 2, 0)),
		nextIs(ctx, g, 0, 1, 0, 1),
		check.Equal(x, []int{7}))
})

func TestRecvAnyCancelledBeforeAMatchDisturbsNobody(t *testing.T) { cancelledReceives.Run(t) }

// A cancellation that comes after the match may fail the send too, which is then made again.
var impatientReceiver = jobs.NewScenario("impatient receiver", 3, func(ctx context.Context, g *rondo.Group) error {
	const count, length = 50, 1000
	if g.Rank() > 0 {
		for n := 0; n < count; {
			if _, err := rondo.Send(ctx, g, letter(g.ID(), n, length), 0, 0); err == nil {
				n++
			} else if ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded) {
				return err
			}
		}
		return nil
	}
	taken := map[rondo.ID]int{}
	got := make([]int, length)
	for attempt := 0; taken[1]+taken[2] < 2*count; attempt++ {
		brief, cancel := context.WithTimeout(ctx, time.Microsecond<<(attempt%4*6))
		result, err := rondo.RecvAny(brief, g, got, 0)
		cancel()
		if ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded) {
			continue
		}
		from := rondo.ID(got[0] / 1000)
		if err := isLetter(got, from, taken[from])(result, err); err != nil {
			return err
		}
		taken[from]++
	}
	return nil
})

func TestRecvAnyCancelledAtAnyMomentLosesAndRepeatsNothing(t *testing.T) { impatientReceiver.Run(t) }

func TestRecvAnyEndsWhenItsGroupIsClosed(t *testing.T) {
	jobs.Run(t, 2, func(ctx context.Context, world *rondo.Group) error {
		g, err := reversed(ctx, world)
		if err == nil && g.Rank() == 0 {
			h := rondo.StartRecvAny(ctx, g, []int{0}, 0)
			err = errors.Join(g.Close(), fails(rondo.ErrClosed)(h.Wait()), fails(rondo.ErrClosed)(rondo.RecvAny(ctx, g, []int{0}, 0)))
		}
		return errors.Join(err, reference.StillWorks(ctx, world, 2))
	})
}
