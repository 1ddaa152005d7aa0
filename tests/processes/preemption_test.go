package processes_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/rondo-go/rondo/tests/internal/procs"
)

func TestElasticGivesTheSameEstimateWhoeverLeavesOrIsAdded(t *testing.T) {
	elastic := procs.Build(t, "examples/elastic").With("--rounds", "40")
	want := finds(t, `\d+ of 3200000 darts hit`, procs.Start(t, elastic.With("--pace", "0")).Succeeds())
	// With a minimum of 4 the job waits for the added workers, of which the second makes up for the one that leaves.
	run := procs.Build(t, "cmd/rondo").With("run", "-n", "3", "--term", "0@0s", "--add", "2@100ms", "--")
	output := procs.Start(t, run.With(elastic.With("--min", "4", "--pace", "30ms", "--term-status", "143")...)).Succeeds()
	for _, line := range []string{`worker 0 exited with status 143`, `added worker 4`, want} {
		finds(t, line, output)
	}
	if strings.Contains(output, "lost worker") {
		t.Errorf("a worker that left counts as lost:\n%s", output)
	}
}

func TestStrategyExampleResumesWhereSIGTERMStoppedIt(t *testing.T) {
	example := procs.Build(t, "examples/strategy").With("-checkpoint", filepath.Join(t.TempDir(), "fit.safetensors"))
	job := procs.StartJob(t, 3, example.With("-epochs", "1000000", "-grace", "1h"))
	job.Workers[0].Await(`"step":14,`) // The summary at the start of the third epoch.
	for _, w := range job.Workers {
		w.Signal(syscall.SIGTERM)
	}
	outputs := job.Succeeds()
	stopped := finds(t, `stopped after \d+ steps: .* saved in checkpoint`, outputs[0])
	finds(t, stopped, outputs[1])
	finds(t, stopped, outputs[2])
	// The first epoch is over, so the next run only says where it is.
	finds(t, regexp.MustCompile(`after \d+ steps`).FindString(stopped), procs.Start(t, example.With("-epochs", "1")).Succeeds())
}
