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

	detained atomic.Bool

	retireMu sync.Mutex
	retiring int  // How many callers wait in HandOver.
	retired  bool // A Sync has let it go.
}

// WantsToRetire reports whether any caller waits in HandOver.
func (t *tenure) WantsToRetire() bool {
	t.retireMu.Lock()
	defer t.retireMu.Unlock()
	return t.retiring > 0
}

// Detain keeps Sync from letting the replica go, for as long as it holds something that the state of Sync does not.
func (t *tenure) Detain(detained bool) { t.detained.Store(detained) }

// countRetiring adds to the callers that wait in HandOver, and reports whether the replica has been let go.
func (t *tenure) countRetiring(callers int) (retired bool) {
	t.retireMu.Lock()
	defer t.retireMu.Unlock()
	t.retiring += callers
	return t.retired
}

// letGo reports whether the replica is to leave. It is not if all who asked have given up, and been told that it stays.
func (t *tenure) letGo() bool {
	t.retireMu.Lock()
	defer t.retireMu.Unlock()
	t.retired = t.retired || t.retiring > 0
	return t.retired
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
	}
	g.countRetiring(1)
	if g.Team() == nil && g.letGo() { // A joiner has nothing to hand over.
		g.replica.Quit()
	}
	const remedy = "another goroutine must go on calling Sync, and enough other workers must stay or join"
	defer time.AfterFunc(g.StallWarning, func() {
		g.Logger.Warn("rondo: this replica is waiting to hand over; "+remedy, "waited", g.StallWarning)
	}).Stop()
	life := g.replica.Context()
	select {
	case <-life.Done():
	case <-ctx.Done():
	}
	retired, end := g.countRetiring(-1), context.Cause(life)
	switch {
	case retired && (end == nil || errors.Is(end, agree.ErrClosed)):
		return nil
	case end != nil:
		return end
	}
	return fmt.Errorf("rondo: nobody has taken over from this replica (%s): %w", remedy, ctx.Err())
}

// retire ends a Sync that has relieved the replica.
func (g *Group) retire() error {
	if g.detained.Load() || !g.letGo() {
		return nil
	}
	if err := g.replica.Leave(); err != nil {
		return err
	}
	return errHandedOver
}
