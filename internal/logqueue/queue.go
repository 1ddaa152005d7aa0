// Package logqueue keeps the user's log handler off Rondo's goroutines.
//
// A handler may block, as it does on a full pipe, or panic. On a goroutine that answers other workers, either would make a
// healthy worker look dead. So records wait in a bounded queue, and every method of the user's handler runs on a goroutine
// that does nothing else.
package logqueue

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

const (
	// capacity is how many records may wait. Debug records may fill only half of it, so that they never crowd out a warning.
	capacity = 1024
	// flushLimit is how long a blocked handler can delay a worker's exit.
	flushLimit = time.Second
)

// A Queue passes records to a handler in order, and drops those for which it has no room. It has a goroutine only while
// records wait, so it needs no closing. It is safe for concurrent use.
//
// A record is formatted after the call that logged it has returned, so its values must not be changed afterwards.
type Queue struct {
	root *handler

	mu      sync.Mutex
	waiting []entry
	dropped int           // Records lost since the handler was last told.
	debug   bool          // Whether the handler wanted the last debug record that it was offered.
	drained chan struct{} // Nil unless the goroutine runs, which closes it as it ends.
}

// An entry is a record, and the handler that it was logged to.
type entry struct {
	handler *handler
	record  slog.Record
}

// New returns a queue in front of next. It calls no method of next.
func New(next slog.Handler) *Queue {
	q := &Queue{}
	q.root = &handler{queue: q, next: next}
	return q
}

// Logger returns a logger that writes to the queue. None of its methods blocks.
func (q *Queue) Logger() *slog.Logger { return slog.New(q.root) }

// Flush waits until the handler has taken every record, but for no more than a second. Records that remain are still
// delivered if the handler recovers.
func (q *Queue) Flush() {
	q.mu.Lock()
	drained := q.drained
	q.mu.Unlock()
	if drained == nil {
		return
	}
	limit := time.NewTimer(flushLimit)
	defer limit.Stop()
	select {
	case <-drained:
	case <-limit.C:
	}
}

func (q *Queue) push(e entry) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case isDebug(e.record) && len(q.waiting) >= capacity/2:
		if q.debug { // A record that the handler would have passed over is no loss.
			q.dropped++
		}
	case len(q.waiting) >= capacity:
		q.dropped++
	default:
		q.waiting = append(q.waiting, e)
	}
	if q.drained == nil {
		q.drained = make(chan struct{})
		go q.drain()
	}
}

// drain delivers records until none waits. If the handler panics or ends the goroutine, that record is lost and another
// goroutine takes over.
func (q *Queue) drain() {
	finished := false
	defer func() {
		if !finished {
			_ = recover() // The only place to report it is the handler that has just failed.
			go q.drain()
		}
	}()
	for e, ok := q.pop(); ok; e, ok = q.pop() {
		q.deliver(e)
	}
	finished = true
}

// pop returns the oldest record. The count of dropped records comes after the last, which is where they are missing.
func (q *Queue) pop() (e entry, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case len(q.waiting) > 0:
		e = q.waiting[0]
		q.waiting[0] = entry{}
		q.waiting = q.waiting[1:]
		return e, true
	case q.dropped > 0:
		notice := slog.NewRecord(time.Now(), slog.LevelWarn, "rondo: the log handler was too slow, and records were dropped", 0)
		notice.AddAttrs(slog.Int("dropped", q.dropped))
		q.dropped = 0
		return entry{q.root, notice}, true
	}
	close(q.drained)
	q.drained = nil
	return entry{}, false
}

func (q *Queue) deliver(e entry) {
	ctx := context.Background()
	next := e.handler.resolve()
	wanted := next.Enabled(ctx, e.record.Level)
	if isDebug(e.record) {
		q.mu.Lock()
		q.debug = wanted
		q.mu.Unlock()
	}
	if wanted {
		_ = next.Handle(ctx, e.record) // A slog.Logger ignores this error too.
	}
}

func isDebug(r slog.Record) bool { return r.Level < slog.LevelInfo }
