package logqueue

import (
	"log/slog"
	"strings"
	"testing"
)

func TestALevelOverridesTheHandlersOwn(t *testing.T) {
	for level, want := range map[slog.Level]int{slog.LevelDebug: 2, slog.LevelInfo: 1, slog.LevelError: 0} {
		var out strings.Builder
		logger := slog.New(AtLevel(slog.NewTextHandler(&out, nil), level)).With("a", 1).WithGroup("b")
		logger.Debug("debug")
		logger.Warn("warning")
		if strings.Count(out.String(), "a=1") != want {
			t.Errorf("at %v the log has:\n%s", level, &out)
		}
	}
}
