//go:build system

package system

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/strategy"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

var tensorboard = flag.String("tensorboard", "", "the path of a Python with tensorboard, for the tests that read event files")

// scalarsScript prints each point that TensorBoard's server would show for a directory. The reader checks every checksum.
const scalarsScript = `
import sys, time
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

events = EventAccumulator(sys.argv[1], tensor_size_guidance={"scalars": 0}).Reload()
assert events.file_version == 2, events.file_version
for tag in sorted(events.PluginTagToContent("scalars")):
    for point in events.Tensors(tag):
        assert abs(point.wall_time - time.time()) < 3600, point.wall_time
        print(ascii(tag), point.step, "%g" % make_ndarray(point.tensor_proto).item())
`

func logDir(t *testing.T) string {
	t.Helper()
	if *tensorboard == "" {
		t.Skip("needs -tensorboard")
	}
	return filepath.Join(t.TempDir(), "logs")
}

// pointsIn returns a line of tag, step and value for each point.
func pointsIn(t *testing.T, dir string) []string {
	t.Helper()
	cmd := exec.Command(*tensorboard, "-c", scalarsScript, dir)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func eventFiles(t *testing.T, dir string, want int) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	if err != nil || len(files) != want {
		t.Fatalf("got the files %v, %v; want %d", files, err, want)
	}
	return files
}

func TestTensorBoardReadsTheRecordsOfReplica0(t *testing.T) {
	dir := logDir(t)
	rondotest.Run(t, 2, strategy.PerWorker(func(ctx context.Context, s *strategy.Strategy) error {
		w := strategy.NewTensorBoardWriter(dir)
		_, err := strategy.Run(ctx, s, func(_ context.Context, r *strategy.Replica) (none bool, err error) {
			for step, value := range []float64{float64(r.Rank()), -0.25, math.Inf(1), math.NaN()} {
				if err := w.Scalar(r, "a", step, value); err != nil {
					return none, err
				}
			}
			return none, w.Scalar(r, "b/\xff", 1<<40, 3)
		})
		return err
	}), rondo.WithReplicas(2))
	eventFiles(t, dir, 1)
	want := []string{"'a' 0 0", "'a' 1 -0.25", "'a' 2 inf", "'a' 3 nan", `'b/\ufffd' 1099511627776 3`}
	if got := pointsIn(t, dir); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// The chief is killed in step 2 and replaced, and leaves half a record. Its successor is killed in step 4, so that the
// replacement writes the rest.
func TestTensorBoardJoinsTheFilesOfThreeChiefs(t *testing.T) {
	dir := logDir(t)
	rondotest.Run(t, 2, strategy.PerWorker(func(ctx context.Context, s *strategy.Strategy) error {
		w := strategy.NewTensorBoardWriter(dir)
		data, err := strategy.FromSlice(s, "samples", make([]int, 6), 1)
		if err != nil {
			return err
		}
		for _, err := range strategy.Steps(ctx, data, func(ctx context.Context, r *strategy.Replica, _ strategy.Batch[int]) (none bool, err error) {
			step, id := data.Position().Step, int(r.Group().ID())
			err = w.Scalar(r, "writer", step, float64(id))
			if id < 2 && step == 2+2*id {
				rondotest.From(ctx).Add()
				rondotest.From(ctx).Kill(id)
				<-ctx.Done() // A worker that went on for a moment might see the step stand, and write it too.
			}
			return none, err
		}) {
			if err != nil {
				return err
			}
		}
		return nil
	}), rondo.WithMinReplicas(2))
	first := eventFiles(t, dir, 3)[0]
	whole, err := os.ReadFile(first)
	if err == nil {
		err = os.WriteFile(first, append(whole, whole[:20]...), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"'writer' 0 0", "'writer' 1 0", "'writer' 2 1", "'writer' 3 1", "'writer' 4 2", "'writer' 5 2"}
	if got := pointsIn(t, dir); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// The second run's first point has a low step, since its curve counts epochs. That must not cost the other curve a point.
func TestTensorBoardKeepsEveryPointOfAnEarlierRun(t *testing.T) {
	dir := logDir(t)
	var want []string
	for run := range 2 {
		w := strategy.NewTensorBoardWriter(dir)
		if err := errors.Join(w.Scalar(nil, "accuracy", run, 1), w.Scalar(nil, "loss", 10*run+9, 1)); err != nil {
			t.Fatal(err)
		}
		want = append(want, fmt.Sprintf("'accuracy' %d 1", run), fmt.Sprintf("'loss' %d 1", 10*run+9))
	}
	got := pointsIn(t, dir)
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTensorBoardShowsTheExamplesLossOnceAnEpoch(t *testing.T) {
	dir := logDir(t)
	tour := procs.Build(t, "examples/strategy").With("-logdir", dir, "-checkpoint", filepath.Join(t.TempDir(), "fit"))
	procs.StartJob(t, 2, tour.With("-epochs", "2")).Succeeds()
	procs.Start(t, tour.With("-epochs", "5")).Succeeds()

	points := pointsIn(t, dir)
	if len(points) != 5 {
		t.Fatalf("got %q, want a point for each of 5 epochs", points)
	}
	previous := math.Inf(1)
	for epoch, point := range points {
		var loss float64
		if _, err := fmt.Sscanf(point, fmt.Sprintf("'loss' %d %%g", 7*epoch), &loss); err != nil || loss >= previous {
			t.Errorf("in %q, the loss of epoch %d is missing or has not fallen: %v", points, epoch, err)
		}
		previous = loss
	}
}
