package mesh

import (
	"context"
	"log/slog"

	"google.golang.org/protobuf/proto"
)

// libraryLogger passes a library's records on at debug level: what it calls
// an error, such as a lost connection, is routine here.
func libraryLogger(logger *slog.Logger, library string) *slog.Logger {
	return slog.New(demoted{logger.With("library", library).Handler()})
}

type demoted struct{ next slog.Handler }

func (d demoted) Enabled(ctx context.Context, _ slog.Level) bool {
	return d.next.Enabled(ctx, slog.LevelDebug)
}

func (d demoted) Handle(ctx context.Context, r slog.Record) error {
	quiet := slog.NewRecord(r.Time, slog.LevelDebug, r.Message, r.PC)
	r.Attrs(func(a slog.Attr) bool {
		// proto.actor logs whole payloads under this key.
		if a.Key != "message" {
			quiet.AddAttrs(a)
		}
		return true
	})
	return d.next.Handle(ctx, quiet)
}

func (d demoted) WithAttrs(attrs []slog.Attr) slog.Handler { return demoted{d.next.WithAttrs(attrs)} }
func (d demoted) WithGroup(name string) slog.Handler       { return demoted{d.next.WithGroup(name)} }

func warnUnsendable(logger *slog.Logger, m proto.Message, err error) {
	logger.Warn("rondo: dropped a message that cannot be sent", "type", proto.MessageName(m), "error", err)
}
