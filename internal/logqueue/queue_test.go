package logqueue

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// hooked calls a hook at the start of each method.
type hooked struct {
	next slog.Handler
	hook func(method string)
}

func (h hooked) Enabled(ctx context.Context, level slog.Level) bool {
	h.hook("Enabled")
	return h.next.Enabled(ctx, level)
}

func (h hooked) Handle(ctx context.Context, r slog.Record) error {
	h.hook("Handle")
	return h.next.Handle(ctx, r)
}

func (h hooked) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.hook("WithAttrs")
	return hooked{h.next.WithAttrs(attrs), h.hook}
}

func (h hooked) WithGroup(name string) slog.Handler {
	h.hook("WithGroup")
	return hooked{h.next.WithGroup(name), h.hook}
}

var methods = []string{"Enabled", "Handle", "WithAttrs", "WithGroup"}

// newQueue returns a queue whose handler calls hook in one of its methods, and the text that the handler writes.
func newQueue(level slog.Leveler, method string, hook func()) (*Queue, *bytes.Buffer) {
	text := new(bytes.Buffer)
	next := slog.NewTextHandler(text, &slog.HandlerOptions{Level: level})
	return New(hooked{next, func(called string) {
		if called == method {
			hook()
		}
	}}), text
}

func TestABlockedHandlerHoldsUpOnlyTheFlush(t *testing.T) {
	for _, method := range methods {
		t.Run(method, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				release := make(chan struct{})
				q, text := newQueue(slog.LevelInfo, method, func() { <-release })
				q.Logger().With("a", 1).WithGroup("g").Warn("first", "b", 2)
				q.Logger().Warn("second")
				began := time.Now()
				q.Flush()
				if waited := time.Since(began); waited != flushLimit {
					t.Errorf("Flush waited %v, want %v", waited, flushLimit)
				}
				close(release)
				q.Flush()
				lines := strings.Split(text.String(), "\n")
				if len(lines) != 3 || !strings.HasSuffix(lines[0], "msg=first a=1 g.b=2") || !strings.HasSuffix(lines[1], "msg=second") {
					t.Errorf("the handler wrote:\n%s", text)
				}
			})
		})
	}
}

func TestAFailingHandlerLosesOnlyThatRecord(t *testing.T) {
	failures := map[string]func(){"panic": func() { panic("no") }, "Goexit": runtime.Goexit}
	for name, fail := range failures {
		for _, method := range methods {
			t.Run(name+" in "+method, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					failed := false
					q, text := newQueue(slog.LevelInfo, method, func() {
						if !failed {
							failed = true
							fail()
						}
					})
					logger := q.Logger().With("a", 1).WithGroup("g")
					logger.Warn("first")
					logger.Warn("second")
					q.Flush()
					if got := text.String(); strings.Contains(got, "first") || !strings.Contains(got, "msg=second a=1") {
						t.Errorf("the handler wrote:\n%s", got)
					}
				})
			})
		}
	}
}

func TestAFullQueueCountsWhatTheHandlerWouldHaveWritten(t *testing.T) {
	// Half of the debug records find room, and then half of the warnings.
	for level, dropped := range map[slog.Level]int{slog.LevelInfo: capacity / 2, slog.LevelDebug: capacity} {
		t.Run(level.String(), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				release := make(chan struct{})
				q, text := newQueue(level, "Handle", func() { <-release })
				logger := q.Logger()
				logger.Debug("early")
				synctest.Wait()
				if level > slog.LevelDebug {
					logger.Warn("early")
					synctest.Wait()
				}
				for range capacity {
					logger.Debug("detail")
				}
				for range capacity {
					logger.Warn("trouble")
				}
				close(release)
				q.Flush()
				if got := strings.Count(text.String(), "msg=trouble"); got != capacity/2 {
					t.Errorf("%d warnings were written, want %d", got, capacity/2)
				}
				if got := text.String(); !strings.HasSuffix(got, fmt.Sprintf("dropped=%d\n", dropped)) {
					t.Errorf("want %d dropped, and the log ends with %q", dropped, got[len(got)-100:])
				}
			})
		})
	}
}

func TestAChangeOfLevelTakesEffectAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		level := new(slog.LevelVar)
		q, text := newQueue(level, "", nil)
		q.Logger().Debug("hidden")
		q.Flush()
		level.Set(slog.LevelDebug)
		q.Logger().Debug("shown")
		q.Flush()
		if got := text.String(); strings.Contains(got, "hidden") || !strings.Contains(got, "shown") {
			t.Errorf("the handler wrote:\n%s", got)
		}
	})
}
