package fleets_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

const secret = "RONDO_SECRET=open sesame"

// syncing calls Sync for ever, and prints its members when they change. The replicas that its arguments name hang instead.
var syncing = jobs.Program("syncing", func(ctx context.Context, g *rondo.Group, hanging []int) error {
	fmt.Println("started")
	for _, id := range hanging {
		if g.ID() == rondo.ID(id) {
			<-ctx.Done()
			return ctx.Err()
		}
	}
	for seen := ""; ; time.Sleep(10 * time.Millisecond) {
		if _, err := rondo.Sync(ctx, g, nil); err != nil {
			return err
		}
		if members := fmt.Sprint(g.Members()); members != seen {
			seen = members
			fmt.Println("members", members)
		}
	}
})

// causes returns those of the view changes that rondo status lists, one to a line.
func causes(t *testing.T, address string) string {
	t.Helper()
	output := procs.Start(t, procs.Build(t, "cmd/rondo").With("status", "--json", "--join", address), secret).Succeeds()
	var report struct{ Changes []struct{ Causes []string } }
	if err := json.Unmarshal([]byte(output), &report); err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, change := range report.Changes {
		lines = append(lines, change.Causes...)
	}
	return strings.Join(lines, "\n")
}

func TestTheCommandEvictsAMemberThatHangs(t *testing.T) {
	t.Parallel()
	job := procs.StartJob(t, 3, syncing.With("0"), secret, jobs.Patient)
	for _, w := range job.Workers {
		w.Await("^started$")
	}
	// The worker that is asked is the one to go.
	evict := procs.Build(t, "cmd/rondo").With("evict", "--join", job.Addresses[0])
	procs.Start(t, evict.With("1"), "RONDO_SECRET=guess").Fails("secrets differ")
	procs.Start(t, evict.With("1"), "RONDO_SECRET=").Fails("secrets differ")
	procs.Start(t, evict.With("1", "7"), secret).Fails("no replica 7", "nobody was evicted")
	procs.Start(t, evict.With("0,1", "2"), secret).Fails("no healthy replica")
	procs.Start(t, evict.With("first"), secret).Fails(`"first" is no replica's ID`)
	procs.Start(t, evict, secret).Fails("give the IDs")
	if output := procs.Start(t, evict.With(" '[0]',\r\n"), secret).Succeeds(); output != "evicted replica 0" {
		t.Errorf("the command wrote %q", output)
	}
	job.Workers[0].Fails("evicted from the job", "rondo evict")
	job.Workers[1].Await(`^members \[1 2\]$`)
	if got := causes(t, job.Addresses[1]); !strings.Contains(got, "replica 0 was evicted: rondo evict asked") || strings.Contains(got, "killed") {
		t.Errorf("the causes are:\n%s", got)
	}
}

func TestTheStragglerTimeoutComesFromTheEnvironment(t *testing.T) {
	t.Parallel()
	job := procs.StartJob(t, 3, syncing.With("2"), jobs.Patient, `RONDO_STRAGGLER_TIMEOUT= "1 S"`)
	job.Workers[2].Fails("evicted from the job", "RONDO_STRAGGLER_TIMEOUT")
	job.Workers[0].Await(`^members \[0 1\]$`)
	procs.Start(t, syncing, "RONDO_STRAGGLER_TIMEOUT=30").Fails("RONDO_STRAGGLER_TIMEOUT", "give a unit")
}

func TestJoinersThatStartTogetherGiveStatusNoFalseCause(t *testing.T) {
	t.Parallel()
	job := procs.StartJob(t, 3, syncing, secret, jobs.Patient)
	for _, want := range []string{"0 1 2 3 4", "0 1 2 3 4 5 6"} {
		for _, joiner := range []*procs.Process{job.StartJoiner(), job.StartJoiner()} {
			joiner.Await(`^members \[` + want + `\]$`)
		}
		for _, cause := range strings.Split(causes(t, job.Addresses[0]), "\n") {
			if cause != "the job formed" && !strings.Contains(cause, "join") && !strings.Contains(cause, "changed nothing") {
				t.Errorf("status gives the cause %q", cause)
			}
		}
	}
}
