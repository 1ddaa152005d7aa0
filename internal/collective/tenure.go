package collective

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rondo-go/rondo/internal/agree"
)

var errHandedOver = fmt.Errorf("%w: this replica has handed over, and left the job", agree.ErrClosed)

// tenure is the beginning and the end of a replica's time as a holder of the job's state.
type tenure struct {
	admitted chan struct{} // Closed once it has the state.
	marking  sync.Once
	retiring atomic.Int32 // How many callers wait in HandOver.
	retired  atomic.Bool  // A Sync has let it go.
}

func (t *tenure) markAdmitted() { t.marking.Do(func() { close(t.admitted) }) }

// Admitted returns a channel that is closed once the replica is in the job and has its state. It is nil for a nil group.
func (g *Group) Admitted() <-chan struct{} {
	if g == nil {
		return nil
	}
	return g.admitted
}

// HandOver has the replica leave the job at the first Sync after which that loses no state, and waits for that.
func (g *Group) HandOver(ctx context.Context) error {
	switch {
	case g == nil:
		_, err := g.usable()
		return err
	case ctx == nil:
		return invalidf("rondo: HandOver: the context is nil: use context.Background")
	case g.Team() == nil: // A joiner has nothing to hand over.
		g.retired.Store(true)
		g.replica.Quit()
	}
	g.retiring.Add(1)
	defer g.retiring.Add(-1)
	const remedy = "another goroutine must go on calling Sync, and enough other workers must stay or join"
	defer time.AfterFunc(g.StallWarning, func() {
		g.Logger.Warn("rondo: this replica is waiting to hand over; "+remedy, "waited", g.StallWarning)
	}).Stop()
	life := g.replica.Context()
	select {
	case <-life.Done():
	case <-ctx.Done():
		if !g.retired.Load() {
			return fmt.Errorf("rondo: nobody has taken over from this replica (%s): %w", remedy, ctx.Err())
		}
		return nil
	}
	if err := context.Cause(life); !g.retired.Load() || !errors.Is(err, agree.ErrClosed) {
		return err
	}
	return nil
}

// retire ends a Sync that has relieved the replica.
func (g *Group) retire() error {
	g.retired.Store(true)
	if err := g.replica.Leave(); err != nil {
		return err
	}
	return errHandedOver
}
