package calls_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
)

func TestAMismatchedTransferNamesItsEnds(t *testing.T) {
	jobs.Run(t, 4, func(ctx context.Context, g *rondo.Group) (err error) {
		switch g.ID() {
		case 3:
			_, err = rondo.Send(ctx, g, []int32{1}, 2, 7)
		case 2:
			_, err = rondo.Recv(ctx, g, []int32{0, 0}, 3, 7)
		default:
			return nil
		}
		return check.Failed(err, rondo.ErrMismatch,
			"replica 3 called Send(1 × int32, to replica 2 with tag 7) but replica 2 called Recv(2 × int32, from replica 3 with tag 7)")
	}, rondo.WithStallWarning(time.Hour))
}

func TestErrorsCallATransferWhatItsCallerDid(t *testing.T) {
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		x := []int32{0}
		if g.ID() == 1 {
			return fails(rondo.ErrInvalid)(rondo.Recv(ctx, g, x, 0, 2))
		}
		const recvAny = "RecvAny(1 × int32, from any member with tag 1)"
		h := rondo.StartRecvAny(ctx, g, x, 1)
		return errors.Join(
			check.Failed(check.Err(rondo.Send(ctx, g, x, 9, 2, rondo.ByID())), rondo.ErrInvalid, "never been a member of this group"),
			check.Failed(check.Err(rondo.Send(ctx, g, x, 1, 2)), rondo.ErrInvalid, "Send on replica 0", "overlaps one of "+recvAny),
			check.Failed(check.Err(h.Wait()), rondo.ErrResized, "left to send to "+recvAny))
	})
}
