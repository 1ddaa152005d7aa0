package strategy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/collective"
)

const (
	// grace is how long a worker whose context has ended waits for the others
	// to finish a replica function, before it gives up its place in the job.
	grace = 10 * time.Second
	// maxErrorText bounds what a replica tells the others about its error.
	maxErrorText = 4096
)

var (
	errAbandoned = errors.New("strategy: another replica returned without making this call")
	endOfRun     = rondo.Named("the end of a replica function")
)

// remoteError is the failure of a replica of another worker.
type remoteError struct {
	rank int
	text string
}

func (e *remoteError) Error() string {
	return fmt.Sprintf("strategy: replica %d failed: %s", e.rank, e.text)
}

// How much an error says about the cause of a failure.
const (
	noError     = iota
	consequence // another replica's failure would explain it
	hearsay
	cause
)

func gravity(err error) int {
	var remote *remoteError
	switch {
	case err == nil:
		return noError
	case errors.Is(err, rondo.ErrMismatch) || errors.Is(err, errAbandoned):
		return consequence
	case errors.As(err, &remote):
		return hearsay
	}
	return cause
}

// gravest returns the first of the errors that say the most.
func gravest(errs []error) error {
	return slices.MaxFunc(errs, func(a, b error) int { return cmp.Compare(gravity(a), gravity(b)) })
}

// conclude has all replicas agree that a function has ended, and whether it
// failed. depth counts the merge calls around the function.
//
// A replica that returns early meets its peers' remaining calls with this one.
// Each fails as a mismatch, so the peers return too, and it is repeated until
// they are all here. Peers that are deeper in merge calls are sent up a level.
func (r *Replica) conclude(ctx context.Context, depth int, own error) error {
	g := r.Group()
	for {
		most := []int{depth, -depth, gravity(own)}
		_, err := rondo.AllReduce(ctx, g, most, most, rondo.Max, endOfRun)
		deepest, shallowest, worst := most[0], -most[1], most[2]
		switch {
		case err != nil && ctx.Err() != nil:
			// Its next call would be out of step with the others'.
			collective.Of(g).Replica().Lose(fmt.Errorf("%w: its context ended while others were in a replica function", rondo.ErrEvicted))
			return cmp.Or(own, context.Cause(ctx))
		case err != nil && goneFrom(g) != nil, errors.Is(err, rondo.ErrResized) && g.Size() < r.run.s.job.MinReplicas:
			return gravest([]error{own, err})
		case err == nil && shallowest < depth:
			return cmp.Or(own, errAbandoned)
		case err != nil || deepest > depth:
		case worst == noError:
			return nil
		default:
			return r.explain(ctx, own, gravity(own) == worst)
		}
	}
}

// explain gives the replicas that do not know the cause the words of one that does.
func (r *Replica) explain(ctx context.Context, own error, knows bool) error {
	var text []byte
	if knows {
		text = fmt.Appendf(nil, "%.*v", maxErrorText, own)
	}
	texts := make([][]byte, r.Size())
	_, err := rondo.AllGather(ctx, r.Group(), texts, text, endOfRun)
	if knows {
		return own
	}
	if rank := slices.IndexFunc(texts, func(text []byte) bool { return len(text) > 0 }); rank >= 0 {
		return &remoteError{rank, string(texts[rank])}
	}
	return cmp.Or(own, err, errors.New("strategy: a replica failed, and did not say why"))
}

// withGrace returns a context that ends a while after ctx does.
func withGrace(ctx context.Context) (patient context.Context, stop func()) {
	patient, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	unwatch := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(grace):
			cancel(context.Cause(ctx))
		case <-patient.Done():
		}
	})
	return patient, func() {
		unwatch()
		cancel(nil)
	}
}
