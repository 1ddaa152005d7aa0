package processes_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

// statusWorker makes a call for each line that it is sent.
var statusWorker = procs.Register("status", func([]string) error {
	return rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		fmt.Println("ready")
		for input := bufio.NewScanner(os.Stdin); input.Scan() && input.Text() != "end"; {
			res, err := rondo.Barrier(ctx, g, rondo.Named("step\x1b[2J"))
			if err != nil {
				return err
			}
			fmt.Println("epoch", res.Epoch)
		}
		return nil
	})
})

const statusSecret = "RONDO_SECRET=open sesame"

type statusReport struct {
	State   string
	Epoch   int
	Workers []struct{ Address, Health, Transport string }
	Changes []struct{ Causes []string }
	Stuck   []struct {
		Group      string
		Waiting    []int
		WaitingFor []int `json:"waiting_for"`
	}
}

func statusJob(t *testing.T, n int, env ...string) (*procs.Job, procs.Command) {
	job := procs.StartJob(t, n, statusWorker, append(env, statusSecret)...)
	for _, p := range job.Workers {
		p.Await("ready")
	}
	return job, procs.Build(t, "cmd/rondo").With("status", "--join", job.Addresses[0])
}

func statusUntil(t *testing.T, watcher *procs.Process, holds func(statusReport) bool) statusReport {
	t.Helper()
	for {
		var report statusReport
		if err := json.Unmarshal([]byte(watcher.Await(`^\{.*`)[0]), &report); err != nil {
			t.Fatal(err)
		}
		if holds(report) {
			return report
		}
	}
}

func TestStatusNamesWhoIsWaitedForAndWhyTheViewChanged(t *testing.T) {
	t.Parallel()
	job, status := statusJob(t, 3, "RONDO_TRANSPORT=tcp")
	watcher := procs.Start(t, status.With("--watch", "--json", "--interval", "50ms"), statusSecret)
	// The asked worker is the one that makes no call.
	job.Workers[1].Send("call")
	job.Workers[2].Send("call")
	report := statusUntil(t, watcher, func(r statusReport) bool { return len(r.Stuck) > 0 && len(r.Stuck[0].Waiting) == 2 })
	if s := report.Stuck[0]; s.Group != "world" || !slices.Equal(s.Waiting, []int{1, 2}) || !slices.Equal(s.WaitingFor, []int{0}) {
		t.Errorf("the stuck call is %+v", s)
	}
	statusUntil(t, watcher, func(r statusReport) bool {
		return r.State == "running" && r.Workers[1].Health == "ok" && r.Workers[1].Transport == "tcp"
	})
	text := procs.Start(t, status, statusSecret).Succeeds()
	if !regexp.MustCompile(`world +0 Barrier\("step.*\) .* 1,2 +0`).MatchString(text) || strings.Contains(text, "\x1b") {
		t.Errorf("the text is:\n%s", text)
	}
	procs.Start(t, status, "RONDO_SECRET=guess").Fails("secrets differ", "RONDO_SECRET")

	job.Workers[0].Send("call")
	job.Workers[0].Await("epoch 1$") // All that asking has changed nothing.
	job.Workers[0].Kill()
	report = statusUntil(t, watcher, func(r statusReport) bool { return len(r.Workers) == 2 && len(r.Changes) > 1 })
	if cause := report.Changes[1].Causes[0]; cause != "replica 0 died with the worker at "+job.Addresses[0] {
		t.Errorf("the cause is %q", cause)
	}
}

func TestStatusAnswersWithoutAQuorum(t *testing.T) {
	t.Parallel()
	job, status := statusJob(t, 3)
	watcher := procs.Start(t, status.With("--watch", "--json", "--interval", "50ms"), statusSecret)
	statusUntil(t, watcher, func(r statusReport) bool { return r.State == "running" })
	job.Workers[1].Stop()
	job.Workers[2].Stop()
	report := statusUntil(t, watcher, func(r statusReport) bool { return r.State == "no-quorum" })
	if report.Workers[1].Health != "silent" || report.Workers[2].Health != "silent" {
		t.Errorf("the workers are %+v", report.Workers)
	}
}

func TestStatusAnswersBeforeTheJobHasFormed(t *testing.T) {
	t.Parallel()
	job := procs.NewJob(t, 2, statusWorker, statusSecret)
	status := procs.Build(t, "cmd/rondo").With("status", "--json", "--join")
	procs.Start(t, status.With(job.Addresses[1]), statusSecret).Fails(job.Addresses[1], "refused")
	job.StartFounder(0).Await("waiting for founders")
	watcher := procs.Start(t, status.With(job.Addresses[1]+";\r\n '"+job.Addresses[0]+"',", "--watch"), statusSecret)
	statusUntil(t, watcher, func(r statusReport) bool { return r.State == "starting" })
}
