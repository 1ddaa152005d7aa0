package logqueue

import (
	"context"
	"log/slog"
)

// A handler stands in for the user's handler, or for one derived from it. Deriving is put off until a record is delivered,
// since WithAttrs and WithGroup may take the lock that a blocked Handle holds.
type handler struct {
	queue  *Queue
	parent *handler                        // Nil at the root.
	derive func(slog.Handler) slog.Handler // Makes next from the parent's.
	next   slog.Handler                    // Only the queue's goroutine uses it.
}

// Enabled accepts every level. The user's Enabled could block too, so it is asked when the record is delivered.
func (h *handler) Enabled(context.Context, slog.Level) bool { return true }

func (h *handler) Handle(_ context.Context, r slog.Record) error {
	h.queue.push(entry{h, r.Clone()})
	return nil
}

func (h *handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return h.child(func(next slog.Handler) slog.Handler { return next.WithAttrs(attrs) })
}

func (h *handler) WithGroup(name string) slog.Handler {
	return h.child(func(next slog.Handler) slog.Handler { return next.WithGroup(name) })
}

func (h *handler) child(derive func(slog.Handler) slog.Handler) *handler {
	return &handler{queue: h.queue, parent: h, derive: derive}
}

// resolve returns the user's handler that h stands in for.
func (h *handler) resolve() slog.Handler {
	if h.next == nil && h.parent != nil {
		h.next = h.derive(h.parent.resolve())
	}
	return h.next
}
