package strategy_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rondo-go/rondo/tests/internal/procs"
)

// Three workers train for four epochs, and one worker resumes for six more.
func TestStrategyExampleResumes(t *testing.T) {
	tour := procs.Build(t, "examples/strategy").With("-checkpoint", filepath.Join(t.TempDir(), "fit.safetensors"))
	first := procs.StartJob(t, 3, tour.With("-epochs", "4")).Succeeds()
	if !strings.Contains(first[0], "after 28 steps, 6 replicas") {
		t.Errorf("the chief printed:\n%s", first[0])
	}
	second := procs.Start(t, tour).Succeeds()
	if !strings.HasPrefix(second, `{"name":"loss","step":28,`) || !strings.Contains(second, "y = 3.00x + 2.00 after 70 steps, 2 replicas") {
		t.Errorf("the second run printed:\n%s", second)
	}
}
