package processes_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

// syncingWorker calls Sync at once if it is a joiner, and otherwise never.
var syncingWorker = procs.Register("syncing", func([]string) error {
	return rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		fmt.Println("ready")
		if g.Size() == 0 {
			_, err := rondo.Sync(ctx, g, nil)
			return err
		}
		hangOnInput()
		return nil
	})
})

func TestStatusAsksPastAJoinerAndListsIt(t *testing.T) {
	t.Parallel()
	command := procs.Build(t, "cmd/rondo")
	job := procs.StartJob(t, 1, syncingWorker, statusSecret)
	job.Workers[0].Await("ready")
	joiner := job.StartJoiner()
	joiner.Await("ready")
	watcher := procs.Start(t, command.With("status", "--watch", "--interval", "50ms", "--join", joiner.Address), statusSecret)
	watcher.Await("^The worker at " + joiner.Address + " is not a member yet")
	watcher.Await(" at " + job.Addresses[0] + ", epoch 1: running")
	watcher.Await("^WAITING TO JOIN")
	watcher.Await("^" + joiner.Address + " +1$")
	trace := procs.Start(t, command.With("trace", "--join", joiner.Address), statusSecret).Succeeds()
	if !strings.Contains(trace, "replica 0 at "+job.Addresses[0]) {
		t.Errorf("the trace is:\n%s", trace)
	}
}

// widowedWorker redoes a call after replica 2 is killed, changes the view many times, and fails when it is told to.
var widowedWorker = procs.Register("widowed", func([]string) error {
	return rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		if g.ID() == 2 {
			hangOnInput()
		}
		if _, err := rondo.Barrier(ctx, g, rondo.Named("redone")); err != nil {
			return err
		}
		for range 20 {
			// A call that is refused fails in a view change.
			if _, err := rondo.AllReduce(ctx, g, []int{0}, []int{0}, rondo.Mean); !errors.Is(err, rondo.ErrInvalid) {
				return fmt.Errorf("a mean of integers gave: %w", err)
			}
		}
		for range 1000 {
			if _, err := rondo.Barrier(ctx, g); err != nil {
				return err
			}
		}
		fmt.Println("finished")
		hangOnInput()
		for range 30 {
			if _, err := rondo.Barrier(ctx, g); err != nil {
				return err
			}
		}
		if g.ID() == 0 {
			rondo.StartBarrier(ctx, g, rondo.Named("never"))
			return errors.New("out of patience")
		}
		hangOnInput()
		return nil
	})
})

func TestADeathStaysInTheHistoryAndWorkersWriteTheirTraces(t *testing.T) {
	t.Parallel()
	command := procs.Build(t, "cmd/rondo")
	directory := filepath.Join(t.TempDir(), "New Traces")
	job := procs.StartJob(t, 3, widowedWorker, statusSecret, "RONDO_LOG= Debug\r", `RONDO_TRACE_DIR="`+directory+`"`)
	job.Workers[0].Await("DEBUG rondo: the view changed")
	watcher := procs.Start(t, command.With("status", "--watch", "--json", "--interval", "50ms", "--join", job.Addresses[0]), statusSecret)
	statusUntil(t, watcher, func(r statusReport) bool { return len(r.Stuck) > 0 && len(r.Stuck[0].Waiting) == 2 })
	job.Workers[2].Kill()
	job.Workers[0].Await("finished")
	report := statusUntil(t, watcher, func(r statusReport) bool { return r.Epoch >= 22 && len(r.Changes) > 0 })
	if len(report.Changes) != 17 || !strings.Contains(report.Changes[0].Causes[0], "replica 2 died") {
		t.Errorf("the changes are %v", report.Changes)
	}
	live := procs.Start(t, command.With("trace", "--join", job.Addresses[0]), statusSecret).Succeeds()
	if calls := parseTrace(t, live, "X"); calls[0].Name != "Barrier redone" || calls[0].Args.Redos < 1 || calls[1].Name != "AllReduce (failed)" {
		t.Errorf("the trace begins with %+v", calls[:2])
	}
	if changes := parseTrace(t, live, "i"); !strings.Contains(changes[0].Args.Causes, "replica 2 died") {
		t.Errorf("the trace's changes are %+v", changes)
	}

	job.Workers[0].Send("go on")
	job.Workers[1].Send("go on")
	job.Workers[0].Fails("out of patience")
	job.Workers[1].Send("leave")
	job.Workers[1].Succeeds()
	for replica, want := range [][]int{{27, 1051}, {27, 1050}} {
		files, _ := filepath.Glob(filepath.Join(directory, fmt.Sprintf("rondo-replica-%d-*.json", replica)))
		if len(files) != 1 {
			t.Fatalf("replica %d wrote %q", replica, files)
		}
		text, _ := os.ReadFile(files[0])
		calls := parseTrace(t, string(text), "X")
		last := calls[len(calls)-1]
		if !slices.Equal([]int{calls[0].Args.Call, last.Args.Call}, want) || (last.Name == "Barrier never (open)") != (replica == 0) {
			t.Errorf("the trace of replica %d runs from %+v to %+v", replica, calls[0], last)
		}
	}
}

// meteredWorker has a registry of its own if it is given an argument.
var meteredWorker = procs.Register("metered", func(args []string) error {
	registry := prometheus.NewRegistry()
	var opts []rondo.Option
	if len(args) > 0 {
		opts = append(opts, rondo.WithMetrics(registry))
	}
	return rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		hangOnInput()
		_, err := rondo.Barrier(ctx, g)
		families, _ := registry.Gather()
		fmt.Println("own metrics:", len(families) > 0)
		hangOnInput()
		return err
	}, opts...)
})

func scrape(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func TestWorkersServeTheirMetricsOnTheFirstFreePort(t *testing.T) {
	t.Parallel()
	const served = `serving the metrics url=(http://127\.0\.0\.1:(\d+)/metrics)`
	first := procs.Start(t, meteredWorker, "RONDO_METRICS_ADDR=:0")
	taken := first.Await(served)
	second := procs.Start(t, meteredWorker.With("own"), "RONDO_METRICS_ADDR= '"+taken[2]+"'\r\n")
	urls := []string{taken[1], second.Await(served)[1]}
	for i, p := range []*procs.Process{first, second} {
		p.Send("call")
		p.Await(fmt.Sprint("own metrics: ", p == second))
		if text := scrape(t, urls[i]); !strings.Contains(text, `rondo_calls_total{call="Barrier",outcome="ok"} 1`) {
			t.Errorf("%s has:\n%s", urls[i], text)
		}
	}
}

func TestBadSettingsAndFlagsForObservingAreRefused(t *testing.T) {
	t.Parallel()
	for setting, phrase := range map[string]string{
		"RONDO_LOG=loud": "give debug", "RONDO_METRICS_ADDR=99999": "give a port", "RONDO_METRICS_ADDR=localhost": "give a port",
		"RONDO_TRACE_DIR=" + filepath.Join(os.DevNull, "traces"): "name a directory",
	} {
		name, _, _ := strings.Cut(setting, "=")
		procs.Start(t, meteredWorker, setting).Fails(name, phrase)
	}
	nobody := " --join " + procs.Address(t)
	for args, phrase := range map[string]string{
		"trace": "--join", "trace" + nobody: "refused", "trace --calls 1025" + nobody: "1 to 1024", "status 3" + nobody: "--stacks",
	} {
		procs.Start(t, procs.Build(t, "cmd/rondo").With(strings.Fields(args)...)).Fails(phrase)
	}
}
