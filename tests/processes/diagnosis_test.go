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
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/harness"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

// These tests give a job of 8 one fault each, and find it with nothing but the command.

const (
	culprit   = 5
	slowSteps = 12
	slowBy    = 200 * time.Millisecond
	// awkwardName would act on a terminal, and end a string in JSON.
	awkwardName = "grad\"}]\x1b[2J\n"
)

// ailingWorker makes the step that its argument names, and then stays in the job. It uses TLS, as between hosts.
var ailingWorker = procs.Register("ailing", func(args []string) error {
	return rondo.Run(harness.With(context.Background(), harness.Hooks{ForceTLS: true}), func(ctx context.Context, g *rondo.Group) error {
		if _, err := rondo.Barrier(ctx, g, rondo.Named("start")); err != nil {
			return err
		}
		fmt.Println("ready")
		if err := ailments[args[0]](ctx, g); err != nil {
			return err
		}
		fmt.Println("finished")
		hangOnInput()
		return nil
	})
})

//go:noinline
func hangOnInput() { bufio.NewScanner(os.Stdin).Scan() }

var ailments = map[string]func(context.Context, *rondo.Group) error{
	// The slow member is late for only one of the three calls of a step.
	"slow": func(ctx context.Context, g *rondo.Group) (err error) {
		data := make([]float32, 256)
		for i := 0; i < 3*slowSteps && err == nil; i++ {
			if g.ID() == culprit && i%3 == 0 {
				time.Sleep(slowBy)
			}
			_, err = rondo.AllReduce(ctx, g, data, data, rondo.Sum, rondo.Named(awkwardName))
		}
		return err
	},
	"hung": func(ctx context.Context, g *rondo.Group) error {
		_, err := rondo.ReduceShards(ctx, g, []int64{0}, 16, rondo.Sum, func(_ context.Context, shard int, _ []int64) error {
			if shard == 2*culprit+1 {
				hangOnInput()
			}
			return nil
		})
		return err
	},
	"tags": func(ctx context.Context, g *rondo.Group) (err error) {
		switch data := []int64{0}; g.ID() {
		case 2:
			_, err = rondo.Send(ctx, g, data, culprit, 7)
		case culprit:
			_, err = rondo.Recv(ctx, g, data, 2, 8)
		case 6:
			_, err = rondo.RecvAny(ctx, g, data, 9)
		default:
			_, err = rondo.Barrier(ctx, g)
		}
		return err
	},
}

// An ailingJob is a job of 8, and the command that looks into it.
type ailingJob struct {
	*procs.Job
	t     *testing.T
	rondo procs.Command
}

func startAilingJob(t *testing.T, ailment string) ailingJob {
	t.Parallel()
	command := procs.Build(t, "cmd/rondo")
	job := procs.StartJob(t, 8, ailingWorker.With(ailment), statusSecret, "RONDO_FAILURE_TIMEOUT=1m")
	for _, p := range job.Workers {
		p.Await("ready")
	}
	return ailingJob{job, t, command}
}

func (j ailingJob) start(args ...string) *procs.Process {
	return procs.Start(j.t, j.rondo.With(args...).With("--join", j.Addresses[0]), statusSecret)
}

// shows waits for one answer of rondo status that has all the patterns, and returns it.
func (j ailingJob) shows(args []string, patterns ...string) (text string) {
	j.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		text = j.start(append([]string{"status"}, args...)...).Succeeds()
		if !slices.ContainsFunc(patterns, func(p string) bool { return !regexp.MustCompile("(?m)" + p).MatchString(text) }) {
			return text
		}
	}
	j.t.Fatalf("the status never had all of %q:\n%s", patterns, text)
	return ""
}

type traceEvent struct {
	Name, Ph string
	Ts, Dur  float64
	Tid      int
	Args     struct {
		Name, What, Group, Algorithm, Outcome, Causes string
		Replica, Call, Bytes, Redos                   int
	}
}

// parseTrace returns the events that have a phase.
func parseTrace(t *testing.T, text, phase string) []traceEvent {
	t.Helper()
	var trace struct{ TraceEvents []traceEvent }
	if err := json.Unmarshal([]byte(text), &trace); err != nil {
		t.Fatalf("%v:\n%.2000s", err, text)
	}
	return slices.DeleteFunc(trace.TraceEvents, func(e traceEvent) bool { return e.Ph != phase })
}

func TestTheCommandFindsASlowMember(t *testing.T) {
	job := startAilingJob(t, "slow")
	for _, p := range job.Workers {
		p.Await("finished")
	}
	text := job.shows(nil, `^Replica 5 causes most of the waiting: it arrived last in \d+ of 37 calls`, `^7 +36 AllReduce\("grad.* world `)
	if strings.Contains(text, "\x1b") {
		t.Errorf("a call's name reached the terminal: %q", text)
	}
	job.shows([]string{"--json"}, `"straggler":5,`)

	calls := parseTrace(t, job.start("trace").Succeeds(), "X")
	tracks := map[int]int{}
	byNumber := map[int][]traceEvent{}
	for _, e := range calls {
		tracks[e.Tid]++
		byNumber[e.Args.Call] = append(byNumber[e.Args.Call], e)
		if a := e.Args; a.Call > 0 && (a.Name != awkwardName || a.Bytes != 1024 || a.Algorithm == "" || a.Outcome != "ok" || a.Redos != 0) {
			t.Fatalf("the trace has %+v", e)
		}
	}
	if len(tracks) != 8 || len(calls) != 8*(1+3*slowSteps) {
		t.Fatalf("the tracks have %v calls", tracks)
	}
	// No member can end an all-reduce before all have begun it, so this shows that the tracks share one clock.
	const slack = 100 // Microseconds.
	for number, members := range byNumber {
		for _, a := range members {
			if slices.ContainsFunc(members, func(b traceEvent) bool { return b.Ts > a.Ts+a.Dur+slack }) {
				t.Fatalf("call %d ended somewhere before it had begun everywhere: %+v", number, members)
			}
		}
	}
	for number := 1; number < 3*slowSteps; number += 3 {
		before := byNumber[number-1][culprit]
		if gap := byNumber[number][culprit].Ts - before.Ts - before.Dur; gap < float64(slowBy.Microseconds()-slack) {
			t.Errorf("the slow member's track has a gap of only %v µs before call %d", gap, number)
		}
	}
	if few := parseTrace(t, job.start("trace", "--calls", "2").Succeeds(), "X"); len(few) != 16 || few[1].Args.Call != 3*slowSteps {
		t.Errorf("the last two calls are %+v", few)
	}
}

func TestTheCommandFindsAHungMember(t *testing.T) {
	job := startAilingJob(t, "hung")
	job.shows(nil, `^world +1 ReduceShards\(.* 0,1,2,3,4,6,7 +5$`, `^5 +shard 11 of ReduceShards `, `^5 +0 Barrier\("start"\)`)
	stacks := job.shows([]string{"--stacks", " 5,"}, `^=== Stacks of the worker at `+job.Addresses[culprit], `hangOnInput`)
	if strings.Count(stacks, "=== Stacks") != 1 {
		t.Errorf("other workers gave their stacks too:\n%s", stacks)
	}
	job.start("status", "--stacks", "8").Fails("replica 8 gave no stacks")
	var open []int
	for _, e := range parseTrace(t, job.start("trace").Succeeds(), "X") {
		if e.Args.Outcome == "open" {
			open = append(open, e.Args.Replica)
		}
	}
	if !slices.Equal(open, []int{0, 1, 2, 3, 4, 6, 7}) {
		t.Errorf("replicas %v have an open call", open)
	}
}

func TestTheCommandFindsAPairThatWaitsOnDifferentTags(t *testing.T) {
	job := startAilingJob(t, "tags")
	text := job.shows(nil,
		`^The tags differ: replica 2 sends to replica 5 with tag 7, and that waits for tag 8\.$`,
		`^world +Send\(.*to replica 5 with tag 7\) .* 2 +5$`,
		`^world +Recv\(.*from replica 2 with tag 8\) .* 5 +2$`,
		`^world +RecvAny\(.*with tag 9\) .* 6 +any member$`,
		`^world +1 Barrier\(\) .* 0,1,3,4,7 +2,5,6$`)
	if strings.Contains(text, "of replicas") || strings.Count(text, "The tags differ") != 1 {
		t.Errorf("the status is:\n%s", text)
	}
	job.shows([]string{"--json"}, `"transfer":\{"from":2,"to":5,"tag":7,"receiver_tag":8\}`)
}
