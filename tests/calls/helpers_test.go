package calls_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
)

// inBubble runs a job of one replica to a worker on a fake clock, where settle works.
func inBubble(t *testing.T, workers int, fn func(context.Context, *rondo.Group) error, opts ...rondo.Option) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { jobs.Run(t, workers, fn, opts...) })
}

// settle returns, in a bubble, once the others have done all that they can, so many times over.
func settle(times int) { time.Sleep(time.Duration(times) * 100 * time.Millisecond) }

// reversed returns a group of the same members in the opposite order, so that ranks are not IDs.
func reversed(ctx context.Context, g *rondo.Group) (*rondo.Group, error) {
	other, _, err := rondo.Split(ctx, g, 0, -g.Rank())
	return other, err
}

// fails returns a check that a call failed with target.
func fails(target error) func(rondo.Result, error) error {
	return func(_ rondo.Result, err error) error { return check.Failed(err, target) }
}
