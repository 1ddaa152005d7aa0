package calls_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/reference"
)

// letter is a sender's nth message.
func letter(from rondo.ID, n, length int) []int {
	return slices.Repeat([]int{1000*int(from) + n}, length)
}

// letterLengths are those of a message of one block, and of one of several.
var letterLengths = []int{1, 1 << 17}

// isLetter checks that a receive got a sender's nth message.
func isLetter(got []int, from rondo.ID, n int) func(rondo.Result, error) error {
	return func(result rondo.Result, err error) error {
		if err != nil {
			return err
		}
		return errors.Join(check.Equal(result.Contributors, []rondo.ID{from}), check.Equal(got, letter(from, n, len(got))))
	}
}

// nextIs checks that RecvAny gets a sender's nth message.
func nextIs(ctx context.Context, g *rondo.Group, tag int, from rondo.ID, n, length int) error {
	got := make([]int, length)
	return isLetter(got, from, n)(rondo.RecvAny(ctx, g, got, tag))
}

// post sends this member's first count messages to rank 0, all at once.
func post(ctx context.Context, g *rondo.Group, tag, count, length int) (err error) {
	handles := make([]*rondo.Handle, count)
	for n := range handles {
		handles[n] = rondo.StartSend(ctx, g, letter(g.ID(), n, length), 0, tag)
	}
	for _, h := range handles {
		err = errors.Join(err, check.Err(h.Wait()))
	}
	return err
}

// collect takes count messages from each other member, with so many receives open at a time.
func collect(ctx context.Context, g *rondo.Group, count, length, open int) error {
	taken := map[rondo.ID]int{}
	for range count * (g.Size() - 1) / open {
		got := make([][]int, open)
		handles := make([]*rondo.Handle, open)
		for i := range handles {
			got[i] = make([]int, length)
			handles[i] = rondo.StartRecvAny(ctx, g, got[i], 0)
		}
		for i, h := range handles {
			result, err := h.Wait()
			if err != nil || len(result.Contributors) != 1 {
				return fmt.Errorf("a receive gave %+v and %w", result, err)
			}
			from := result.Contributors[0]
			if err := isLetter(got[i], from, taken[from])(result, nil); err != nil {
				return err
			}
			taken[from]++
		}
	}
	return nil
}

var manySenders = jobs.NewScenario("many senders", 4, func(ctx context.Context, world *rondo.Group) error {
	const count = 20 // More than run at a time.
	g, err := reversed(ctx, world)
	if err != nil {
		return err
	}
	for _, length := range append([]int{0}, letterLengths...) {
		for _, open := range []int{1, 30} {
			if g.Rank() == 0 {
				err = collect(ctx, g, count, length, open)
			} else {
				err = post(ctx, g, 0, count, length)
			}
			if err := errors.Join(err, reference.StillWorks(ctx, g, 4)); err != nil {
				return fmt.Errorf("%d elements, %d open: %w", length, open, err)
			}
		}
	}
	return nil
})

func TestRecvAnyTakesEachMessageOnceAndInItsSendersOrder(t *testing.T) { manySenders.Run(t) }

func TestRecvAnyTakesTheEarliestMessageAndNoOther(t *testing.T) {
	order := []rondo.ID{2, 3, 1}
	for _, length := range letterLengths {
		inBubble(t, 4, func(ctx context.Context, g *rondo.Group) (err error) {
			if place := slices.Index(order, g.ID()); place >= 0 {
				start := time.Now()
				settle(place)
				err := post(ctx, g, 0, 1, length)
				if waited := time.Since(start); waited < time.Duration(place+1)*time.Second-time.Second/2 {
					return fmt.Errorf("the send returned after %v, before its message was taken", waited)
				}
				return err
			}
			for _, from := range order {
				time.Sleep(time.Second)
				err = errors.Join(err, nextIs(ctx, g, 0, from, 0, length))
			}
			return err
		})
	}
}

func TestRecvAnyKeepsToItsTagAndGroup(t *testing.T) {
	inBubble(t, 4, func(ctx context.Context, g *rondo.Group) error {
		other, _, err := rondo.Split(ctx, g, 0, 0)
		if err != nil {
			return err
		}
		settle(g.Rank())
		switch g.Rank() {
		case 1:
			return post(ctx, g, 6, 1, 1)
		case 2:
			return post(ctx, other, 5, 1, 1)
		case 3:
			return post(ctx, g, 5, 1, 1)
		}
		return errors.Join(nextIs(ctx, g, 5, 3, 0, 1), nextIs(ctx, other, 5, 2, 0, 1), nextIs(ctx, g, 6, 1, 0, 1))
	})
}

// Receives that name the sender and those that do not take its messages in the order that they were begun.
var mixedReceives = jobs.NewScenario("mixed receives", 2, func(ctx context.Context, g *rondo.Group) (err error) {
	const count = 6
	for _, receiverFirst := range []bool{true, false} {
		if g.Rank() == 1 {
			if receiverFirst {
				err = errors.Join(err, check.Err(rondo.Barrier(ctx, g)))
			}
			err = errors.Join(err, post(ctx, g, 0, count, 1))
			continue
		}
		got := make([]int, count)
		handles := make([]*rondo.Handle, count)
		for n := range handles {
			if n%3 == 1 {
				handles[n] = rondo.StartRecv(ctx, g, got[n:n+1], 1, 0)
			} else {
				handles[n] = rondo.StartRecvAny(ctx, g, got[n:n+1], 0)
			}
		}
		if receiverFirst {
			err = errors.Join(err, check.Err(rondo.Barrier(ctx, g)))
		}
		for n, h := range handles {
			err = errors.Join(err, isLetter(got[n:n+1], 1, n)(h.Wait()))
		}
	}
	return err
})

func TestRecvAnyMixesWithRecv(t *testing.T) { mixedReceives.Run(t) }

func TestRecvAnyLeavesAMessageThatAnEarlierRecvAwaits(t *testing.T) {
	inBubble(t, 3, func(ctx context.Context, g *rondo.Group) error {
		if settle(g.Rank()); g.Rank() > 0 {
			return post(ctx, g, 0, 1, 1)
		}
		got := []int{0}
		named := rondo.StartRecv(ctx, g, got, 1, 0)
		return errors.Join(nextIs(ctx, g, 0, 2, 0, 1), isLetter(got, 1, 0)(named.Wait()))
	})
}

var wrongReceives = jobs.NewScenario("wrong receives", 2, func(ctx context.Context, g *rondo.Group) error {
	if g.Rank() == 1 {
		return errors.Join(
			fails(rondo.ErrMismatch)(rondo.Send(ctx, g, []int{1, 2}, 0, 0)),
			fails(rondo.ErrMismatch)(rondo.Send(ctx, g, []float64{1}, 0, 0)),
			fails(rondo.ErrMismatch)(rondo.Send(ctx, g, []int{1}, 0, 0, rondo.Named("loss"))),
			post(ctx, g, 0, 1, 1))
	}
	x := []int{7}
	return errors.Join(
		fails(rondo.ErrInvalid)(rondo.RecvAny(ctx, g, x, -1)),
		fails(rondo.ErrInvalid)(rondo.StartRecvAny(ctx, g, x, 1<<15).Wait()),
		fails(rondo.ErrInvalid)(rondo.RecvAny(ctx, nil, x, 0)),
		fails(rondo.ErrMismatch)(rondo.RecvAny(ctx, g, x, 0)),
		fails(rondo.ErrMismatch)(rondo.RecvAny(ctx, g, x, 0)),
		fails(rondo.ErrMismatch)(rondo.RecvAny(ctx, g, x, 0, rondo.Named("accuracy"))),
		check.Equal(x, []int{7}), nextIs(ctx, g, 0, 1, 0, 1))
})

func TestRecvAnyRefusesMistakesAndGoesOn(t *testing.T) { wrongReceives.Run(t) }

func TestRecvAnyOwnsItsBufferBeforeItHasMatched(t *testing.T) {
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		x := []int{0}
		if g.Rank() == 1 {
			return errors.Join(fails(rondo.ErrInvalid)(rondo.AllReduce(ctx, g, x, x, rondo.Sum)), post(ctx, g, 0, 1, 1))
		}
		h := rondo.StartRecvAny(ctx, g, x, 0)
		return errors.Join(fails(rondo.ErrInvalid)(rondo.AllReduce(ctx, g, x, x, rondo.Sum)), isLetter(x, 1, 0)(h.Wait()))
	})
}
