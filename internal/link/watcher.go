package link

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// watcher is the goroutine that sleeps on the lanes' descriptors while somebody needs them polled and no reducer spins.
type watcher struct {
	hub *Hub
	// clients counts the reducers that sleep until a lane has news, and the lanes that have bytes to flush.
	clients atomic.Int32

	summons     chan struct{}
	asleep      atomic.Bool
	alarm, bell *os.File // A pipe that ends its sleep.
}

func newWatcher(h *Hub) (*watcher, error) {
	alarm, bell, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("rondo: %w", err)
	}
	return &watcher{hub: h, summons: make(chan struct{}, 1), alarm: alarm, bell: bell}, nil
}

func (w *watcher) close() {
	_ = w.alarm.Close()
	_ = w.bell.Close()
}

func (w *watcher) needed() bool { return w.clients.Load() > 0 && w.hub.cores.spinners.Load() == 0 }

// review follows any use of the lanes. That may have left work which their descriptors will not signal, so a watcher that
// is needed has to look again even if it is on duty already.
func (w *watcher) review() {
	if !w.needed() {
		return
	}
	select {
	case w.summons <- struct{}{}:
	default:
	}
	w.rouse()
}

func (w *watcher) rouse() {
	if w.asleep.Load() && w.asleep.Swap(false) {
		_, _ = w.bell.Write(chime)
	}
}

func (w *watcher) run(ctx context.Context) {
	alarm := unix.PollFd{Fd: int32(w.alarm.Fd()), Events: unix.POLLIN}
	p := poller{hub: w.hub}
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.summons:
		}
		for w.needed() && ctx.Err() == nil {
			if !p.poll(true) {
				p.fds = w.sleep(ctx, append(p.fds[:0], alarm))
			}
		}
	}
}

// sleep waits for news on any lane, or to be roused. It returns fds for use again.
func (w *watcher) sleep(ctx context.Context, fds []unix.PollFd) []unix.PollFd {
	// From here on, whatever changes the lanes also rings the bell.
	w.asleep.Store(true)
	conns := *w.hub.lanes.all.Load()
	quiet := ctx.Err() == nil
	for _, c := range conns {
		quiet = c.doze() && quiet
	}
	if quiet {
		fds = appendDescriptors(fds, conns)
		_, _ = unix.Poll(fds, -1) // An interruption is as good as a wake-up.
	} else {
		runtime.Gosched() // A lane that has failed stays listed until another goroutine has closed it.
	}
	if !w.asleep.Swap(false) {
		_, _ = w.alarm.Read(make([]byte, 1))
	}
	return fds
}
