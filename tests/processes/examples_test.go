package processes_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/rondo-go/rondo/tests/internal/procs"
)

// finds returns the one match of a pattern in a job's output.
func finds(t *testing.T, pattern string, outputs ...string) string {
	t.Helper()
	output := strings.Join(outputs, "\n")
	found := regexp.MustCompile(pattern).FindAllString(output, -1)
	if len(found) != 1 {
		t.Fatalf("the output has %q %d times, want once:\n%s", pattern, len(found), output)
	}
	return found[0]
}

func TestTrainGivesTheSameWeightsWhoeverTrains(t *testing.T) {
	const weights = `weights [0-9a-f]{16}`
	train := procs.Build(t, "examples/train").With("--epochs", "2")
	alone := procs.Start(t, train.With("--pace", "0")).Succeeds()
	want := finds(t, weights, alone)
	finds(t, `epoch 2: test accuracy 0\.9`, alone)
	for _, workers := range []int{3, 4} {
		t.Run(fmt.Sprint(workers), func(t *testing.T) {
			finds(t, want, procs.StartJob(t, workers, train.With("--pace", "0")).Succeeds()...)
		})
	}
	t.Run("4 with rank 0 killed", func(t *testing.T) {
		job := procs.StartJob(t, 4, train.With("--pace", "40ms"))
		job.Workers[0].Await(`step 25`)
		job.Workers[0].Kill()
		output := job.Workers[1].Succeeds() + job.Workers[2].Succeeds() + job.Workers[3].Succeeds()
		finds(t, `step \d+: lost worker 0 after [0-9.]+s; 3 go on`, output)
		finds(t, want, output)
	})
	t.Run("bad flags", func(t *testing.T) {
		procs.Start(t, train.With("--batch", "0")).Fails("--batch")
		procs.Start(t, train.With("--data", t.TempDir())).Fails("train-images-idx3-ubyte", "IDX files")
	})
}

func TestElasticGivesTheSameEstimateWhoeverJoins(t *testing.T) {
	elastic := procs.Build(t, "examples/elastic").With("--rounds", "100")
	want := finds(t, `\d+ of 8000000 darts hit: π is about 3\.14`, procs.Start(t, elastic.With("--pace", "0")).Succeeds())
	// With a minimum of 3 the job waits for the replacement, however slowly that starts.
	run := procs.Build(t, "cmd/rondo").With("run", "-n", "3", "--restart", "1", "--kill", "0@200ms", "--")
	output := procs.Start(t, run.With(elastic.With("--min", "3", "--pace", "30ms")...)).Succeeds()
	for _, line := range []string{`lost worker 0`, `worker 3 joined, which makes 3`, want} {
		finds(t, line, output)
	}
}
