package calls_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/reference"
)

func TestErrInvalidReachesEveryMember(t *testing.T) {
	var agreement check.Agreement
	jobs.Run(t, 3, func(ctx context.Context, g *rondo.Group) error {
		for _, m := range badArguments {
			if err := m.fails(ctx, g, &agreement, rondo.ErrInvalid); err != nil {
				return err
			}
		}
		return nil
	})
}

var invalidCalls = jobs.NewScenario("invalid calls", 2, func(ctx context.Context, g *rondo.Group) (err error) {
	x := []int{1, 2}
	peer := 1 - g.Rank()
	child, err := reversed(ctx, g)
	if err != nil {
		return err
	}
	invalid := func(name string, got error) {
		if failure := check.Failed(got, rondo.ErrInvalid); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", name, failure))
		}
	}
	subgroup := func(ranks ...int) error {
		_, _, err := rondo.Subgroup(ctx, g, ranks)
		return err
	}
	invalid("a nil group", check.Err(rondo.Barrier(ctx, nil)))
	invalid("a zero group", check.Err(rondo.Send(ctx, new(rondo.Group), x, 0, 0)))
	invalid("sending to itself", check.Err(rondo.Send(ctx, g, x, g.Rank(), 0)))
	invalid("a peer too high", check.Err(rondo.Recv(ctx, g, x, 2, 0)))
	invalid("a negative peer", check.Err(rondo.StartSend(ctx, g, x, -1, 0).Wait()))
	invalid("a negative tag", check.Err(rondo.StartRecv(ctx, g, x, peer, -1).Wait()))
	invalid("a tag too high", check.Err(rondo.Send(ctx, g, x, peer, 1<<15)))
	invalid("the mean of integers", check.Err(rondo.AllReduce(ctx, g, x, x, rondo.Mean)))
	invalid("a compressed broadcast", check.Err(rondo.Broadcast(ctx, g, []float32{1}, 0, rondo.Compress(tensor.TypeFloat16))))
	invalid("too few entries to send", check.Err(rondo.AllToAll(ctx, g, make([][]int, 2), [][]int{x})))
	invalid("pieces that do not add up", check.Err(rondo.Scatter(ctx, g, []int{0, 0}, x, 0)))
	invalid("no compute function", check.Err(rondo.ReduceShards(ctx, g, x, 2, rondo.Sum, nil)))
	invalid("a rank listed twice", subgroup(0, 0))
	invalid("a listed rank too high", subgroup(0, 2))
	invalid("Sync on a subgroup", check.Err(rondo.Sync(ctx, child, nil)))
	open := rondo.StartAllReduce(ctx, g, x, x, rondo.Sum)
	invalid("the buffer of an open call", check.Err(rondo.AllReduce(ctx, child, x, x, rondo.Sum)))
	return errors.Join(err, check.Err(open.Wait()), check.Equal(x, []int{2, 4}), reference.StillWorks(ctx, g, 2))
})

func TestErrInvalidMatchesEveryBadArgument(t *testing.T) { invalidCalls.Run(t) }

func TestErrInvalidMatchesEveryBadOption(t *testing.T) {
	for name, opt := range map[string]rondo.Option{
		"no replicas":          rondo.WithReplicas(0),
		"too many replicas":    rondo.WithReplicas(1025),
		"a negative minimum":   rondo.WithMinReplicas(-1),
		"a rank too high":      rondo.WithRank(2, 2),
		"no workers":           rondo.WithRank(0, 0),
		"an unknown transport": rondo.WithTransport("pigeon"),
		"an unknown algorithm": rondo.WithAlgorithm(99),
		"a tiny chunk":         rondo.WithChunkSize(1),
		"no failure timeout":   rondo.WithFailureTimeout(0),
		"a negative wait":      rondo.WithStartTimeout(-time.Second),
		"no stall warning":     rondo.WithStallWarning(0),
		"a bad port to bind":   rondo.WithBind("127.0.0.1:99999"),
		"a bad port to join":   rondo.WithJoin("127.0.0.1:99999"),
	} {
		t.Run(name, func(t *testing.T) {
			worker, joinErr := rondo.Join(t.Context(), opt)
			runErr := rondo.Run(t.Context(), func(context.Context, *rondo.Group) error { return errors.New("it ran") }, opt)
			if err := errors.Join(check.Failed(joinErr, rondo.ErrInvalid), check.Failed(runErr, rondo.ErrInvalid), worker.Close()); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestErrInvalidMatchesMistakesOutsideCalls(t *testing.T) {
	var noContext context.Context
	_, withoutContext := rondo.Join(noContext)
	withoutFunction := rondo.Run(t.Context(), nil)
	_, unknownOp := rondo.ParseOp("median")
	_, neverStarted := new(rondo.Handle).Wait()
	t.Setenv("RONDO_TRANSPORT", "pigeon")
	_, badVariable := rondo.Join(t.Context())
	for _, got := range []error{withoutContext, withoutFunction, unknownOp, neverStarted, badVariable} {
		if err := check.Failed(got, rondo.ErrInvalid); err != nil {
			t.Error(err)
		}
	}
}

func TestErrInvalidMatchesNoOtherFailure(t *testing.T) {
	jobs.Run(t, 3, func(ctx context.Context, g *rondo.Group) error {
		x := make([]int, 1+g.Rank())
		ended, cancel := context.WithCancel(ctx)
		cancel()
		failures := []error{
			check.Err(rondo.AllReduce(ctx, g, x, x, rondo.Sum)),
			check.Err(rondo.Barrier(ended, g)),
			check.Err(rondo.AllReduce(ctx, g, x[:1], x[:1], rondo.NewOp("fragile", 1, func(_, _, _ []int) { panic("out of cheese") }))),
			check.Err(rondo.ReduceShards(ctx, g, x[:1], 3, rondo.Sum, func(context.Context, int, []int) error { return errors.New("out of tea") })),
		}
		if err := jobs.Kill(ctx, g, 2); err != nil {
			return err
		}
		failures = append(failures,
			check.Err(rondo.Recv(ctx, g, x, 2, 0)), check.Err(rondo.Broadcast(ctx, g, x[:1], 2)),
			errors.Join(g.Close(), check.Err(rondo.Barrier(ctx, g))))
		for i, err := range failures {
			if err == nil || errors.Is(err, rondo.ErrInvalid) {
				t.Errorf("call %d gave %v, want an error that is not ErrInvalid", i, err)
			}
		}
		return nil
	})
}
