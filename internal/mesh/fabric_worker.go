package mesh

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rondo-go/rondo/messages"
)

// fabricFlushLimit lets Close end although an Intercept function blocks.
const fabricFlushLimit = time.Second

// attached is a Network on a Fabric, whose lock guards the flags.
type attached struct {
	*host
	fabric           *Fabric
	started, closing bool
}

func (a *attached) Start(listener Listener) {
	f := a.fabric
	f.change(func(tell *news) {
		if a.started || f.workers[a.self.Id] != a {
			return
		}
		a.started = true
		a.listen(listener)
		for _, id := range slices.Sorted(maps.Keys(f.workers)) {
			f.introduce(tell, a, f.workers[id])
		}
	})
}

// Learn has nothing to do, since every attached worker is reachable.
func (*attached) Learn(*messages.Worker) {}

// Pulse has nothing to tell, since the workers of a fabric share one run queue.
func (*attached) Pulse() {}

func (a *attached) Forget(worker uint64) {
	a.fabric.change(func(*news) { a.fabric.empty(direction{a.self.Id, worker}) })
}

func (a *attached) Probe(worker uint64) {
	a.fabric.enqueue(a, link{worker, ControlPath}, transit{kind: probing})
}

// Connected counts all living workers, since a fabric never refuses for one.
func (a *attached) Connected(worker uint64) bool {
	a.fabric.mu.Lock()
	defer a.fabric.mu.Unlock()
	return a.fabric.workers[worker] != nil
}

func (*attached) DialLane(context.Context, uint64, LaneKind) (*LaneConn, error) {
	return nil, fmt.Errorf("a fabric has no lanes, so send messages instead: %w", errors.ErrUnsupported)
}

func (a *attached) post(to link, p parcel) {
	size, err := measure(p.message)
	t := transit{kind: carrying, parcel: p, size: size}
	if err != nil {
		warnUnsendable(a.logger, p.message, err)
		t = transit{kind: lost}
	}
	a.fabric.enqueue(a, to, t)
}

func (a *attached) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), fabricFlushLimit)
	defer cancel()
	a.silence()
	a.fabric.change(func(*news) { a.closing = true })
	a.fabric.awaitIdle(ctx, func(id wireID) bool { return id.from == a.self.Id })
	a.fabric.Crash(a.self.Id)
	a.fabric.awaitIdle(ctx, func(id wireID) bool { return id.worker == a.self.Id })
}
