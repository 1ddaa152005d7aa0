package logqueue

import (
	"context"
	"log/slog"
)

// AtLevel returns a handler that passes records of a level and above to next, whatever level next has itself.
func AtLevel(next slog.Handler, level slog.Level) slog.Handler { return leveled{next, level} }

type leveled struct {
	slog.Handler
	level slog.Level
}

func (l leveled) Enabled(_ context.Context, level slog.Level) bool { return level >= l.level }

func (l leveled) WithAttrs(attrs []slog.Attr) slog.Handler {
	return leveled{l.Handler.WithAttrs(attrs), l.level}
}

func (l leveled) WithGroup(name string) slog.Handler {
	return leveled{l.Handler.WithGroup(name), l.level}
}
