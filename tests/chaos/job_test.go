package chaos_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tests/internal/scale"
)

// The chaos tests run in synctest bubbles. Time there passes only while every
// goroutine waits, so they can keep the default timeouts and assert how long a
// recovery waits, on any machine. A goroutine that outlives its test fails it.

const (
	pace           = 250 * time.Millisecond // between steps
	failureTimeout = 5 * time.Second        // the default failure timeout
	promise        = 7 * time.Second        // the longest that a freeze may hold a job up
	hangLimit      = 2 * time.Minute
	large          = 6000 // elements: too many to be kept, and several chunks for each rank
)

func bubble(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// momentsOf returns 1 to n under -long, and otherwise every fourth of those.
// Cases that give different phases cover them all between them.
func momentsOf(n, phase int) (moments []int) {
	for i := 1; i <= n; i++ {
		if *scale.Long || (i+phase)%4 == 0 {
			moments = append(moments, i)
		}
	}
	return moments
}

// jobState is what a joiner of a elasticJob gets.
type jobState struct{ Step, Total int64 }

func (s *jobState) MarshalBinary() ([]byte, error)    { return json.Marshal(s) }
func (s *jobState) UnmarshalBinary(data []byte) error { return json.Unmarshal(data, s) }

// stepRecord is what one replica saw of one step.
type stepRecord struct {
	jobState
	rondo.Result
	at time.Time
}

func (s stepRecord) outcome() string { return fmt.Sprint(s.jobState, s.Result) }

// elasticJob is an elastic job that steps until it is told to stop. Each step is
// a Sync and an all-reduce in place, small and large by turns, whose every
// element is checked against its contributors.
type elasticJob struct {
	*rondotest.Cluster
	t    *testing.T
	log  *jobLog
	stop atomic.Bool

	mu       sync.Mutex
	latest   stepRecord
	steps    map[rondo.ID][]stepRecord
	lost     map[rondo.ID][]rondo.ID // as each replica was told
	finished []rondo.ID
}

func startJob(t *testing.T, workers int, opts ...rondo.Option) *elasticJob {
	j := &elasticJob{t: t, log: newJobLog(t), steps: map[rondo.ID][]stepRecord{}, lost: map[rondo.ID][]rondo.ID{}}
	j.Cluster = rondotest.Start(t, workers, j.replica, append(opts, rondo.WithChunkSize(4<<10), j.log.option())...)
	j.advance(3)
	return j
}

func (j *elasticJob) replica(ctx context.Context, g *rondo.Group) error {
	var state jobState
	for {
		synced, err := rondo.Sync(ctx, g, &state)
		if err != nil {
			return err
		}
		res, last, err := j.step(ctx, g, &state)
		j.mu.Lock()
		j.lost[g.ID()] = slices.Concat(j.lost[g.ID()], synced.Lost, res.Lost)
		if err == nil {
			j.latest = stepRecord{state, res, time.Now()}
			j.steps[g.ID()] = append(j.steps[g.ID()], j.latest)
		}
		if last {
			j.finished = append(j.finished, g.ID())
		}
		j.mu.Unlock()
		if last || err != nil && !errors.Is(err, rondo.ErrResized) {
			return err
		}
		time.Sleep(pace)
	}
}

// weightOf is a number from which no sum of others can be made by chance.
func weightOf(ids ...rondo.ID) (sum int64) {
	for _, id := range ids {
		x := int64(id+1) * 0x1e3779b97f4a7c15
		sum += x ^ x>>29
	}
	return sum
}

func (j *elasticJob) step(ctx context.Context, g *rondo.Group, state *jobState) (res rondo.Result, last bool, err error) {
	x := make([]int64, []int{5, large}[state.Step%2])
	for i := 1; i < len(x); i++ {
		x[i] = weightOf(g.ID()) * (int64(i) + state.Step)
	}
	if j.stop.Load() {
		x[0] = 1
	}
	res, err = rondo.AllReduce(ctx, g, x, x, rondo.Sum)
	weight := weightOf(res.Contributors...)
	if err != nil {
		weight = weightOf(g.ID()) // The input must be intact.
	}
	for i := 1; i < len(x); i++ {
		if x[i] != weight*(int64(i)+state.Step) {
			j.t.Errorf("replica %d, step %d: element %d is wrong for %+v and the error %v", g.ID(), state.Step, i, res, err)
			break
		}
	}
	if err != nil {
		return res, false, err
	}
	state.Step, state.Total = state.Step+1, state.Total+x[1]
	return res, x[0] > 0, nil
}

func (j *elasticJob) now() stepRecord {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.latest
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); ; time.Sleep(pace) {
		if synctest.Wait(); done() {
			return
		}
		if time.Since(start) > hangLimit {
			t.Fatalf("waited %v for %s", hangLimit, what)
		}
	}
}

// advance returns, between two steps, once the job has taken so many more.
func (j *elasticJob) advance(steps int64) {
	j.t.Helper()
	goal := j.now().Step + steps
	await(j.t, fmt.Sprint("step ", goal), func() bool { return j.now().Step >= goal })
}

func (j *elasticJob) awaitSize(replicas int) {
	j.t.Helper()
	step := j.now().Step
	await(j.t, fmt.Sprint("a step among ", replicas), func() bool {
		return j.now().Step > step && len(j.now().Contributors) == replicas
	})
}

// midCall runs a fault in the middle of a large call, and returns afterwards.
func (j *elasticJob) midCall(fault func()) {
	j.t.Helper()
	if j.now().Step%2 == 0 {
		j.advance(1)
	}
	n := len(j.now().Contributors)
	j.atChunk(n*n+4, fault) // The Sync that comes first has fewer.
}

func (j *elasticJob) atChunk(n int, fault func()) {
	j.t.Helper()
	var struck atomic.Bool
	j.AtChunk(n, func() {
		fault()
		struck.Store(true)
	})
	await(j.t, "the fault", struck.Load)
}

// ends waits for a worker to end, with one of the given errors.
func (j *elasticJob) ends(worker int, causes ...error) {
	j.t.Helper()
	workerEnds(j.t, j.Cluster, worker, causes...)
}

func workerEnds(t *testing.T, c *rondotest.Cluster, worker int, causes ...error) {
	t.Helper()
	hang := time.AfterFunc(hangLimit, func() {
		t.Errorf("worker %d hangs", worker)
		c.Kill(worker)
	})
	defer hang.Stop()
	err := c.Err(worker)
	if !slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) }) {
		t.Errorf("worker %d ended with %v, want one of %q", worker, err, causes)
	}
}

// isOut waits for a worker to find that the job is no longer its own.
func (j *elasticJob) isOut(workers ...int) {
	j.t.Helper()
	for _, worker := range workers {
		j.ends(worker, rondo.ErrEvicted, rondo.ErrNoQuorum)
	}
}

// finish stops the job, which must be down to the given replicas, and checks
// what they saw. It returns the longest that they were held up.
func (j *elasticJob) finish(survivors ...rondo.ID) (delay time.Duration) {
	j.t.Helper()
	j.advance(3)
	j.stop.Store(true)
	await(j.t, "the end", func() bool {
		j.mu.Lock()
		defer j.mu.Unlock()
		return len(j.finished) > 0
	})
	j.mu.Lock()
	defer j.mu.Unlock()
	if slices.Sort(j.finished); !slices.Equal(j.finished, survivors) {
		j.t.Fatalf("replicas %v finished, want %v", j.finished, survivors)
	}
	j.checkOneHistory()
	steps := j.steps[survivors[0]]
	if steps[0].Step == 1 {
		j.checkLosses(survivors[0])
	}
	for i := 1; i < len(steps); i++ {
		delay = max(delay, steps[i].at.Sub(steps[i-1].at)-pace)
	}
	return delay
}

// checkOneHistory lets only the last step of a lost replica differ.
func (j *elasticJob) checkOneHistory() {
	j.t.Helper()
	history := map[int64]stepRecord{}
	for id, steps := range j.steps {
		if !slices.Contains(j.finished, id) {
			steps = steps[:len(steps)-1]
		}
		for _, step := range steps {
			if other, ok := history[step.Step]; ok && other.outcome() != step.outcome() {
				j.t.Fatalf("replica %d saw %s, and another %s", id, step.outcome(), other.outcome())
			}
			history[step.Step] = step
		}
	}
}

// checkLosses requires that a founder was told once of each replica that is gone.
func (j *elasticJob) checkLosses(founder rondo.ID) {
	j.t.Helper()
	told := slices.Sorted(slices.Values(j.lost[founder]))
	for id := range j.steps {
		if slices.Contains(told, id) == slices.Contains(j.finished, id) || len(slices.Compact(slices.Clone(told))) != len(told) {
			j.t.Fatalf("replica %d was told that %v were lost, but %v finished", founder, told, j.finished)
		}
	}
}

// finishWithin is finish for a job that a fault may hold up for so long.
func (j *elasticJob) finishWithin(limit time.Duration, survivors ...rondo.ID) {
	j.t.Helper()
	if delay := j.finish(survivors...); delay > limit {
		j.t.Errorf("the job was held up for %v, want at most %v", delay, limit)
	}
}

// allBut lists the founders of a job, but for some.
func allBut(founders int, gone ...int) (ids []rondo.ID) {
	for id := range founders {
		if !slices.Contains(gone, id) {
			ids = append(ids, rondo.ID(id))
		}
	}
	return ids
}

// jobLog keeps what workers log above the debug level.
type jobLog struct {
	mu    sync.Mutex
	lines []string
	out   io.Writer
}

func newJobLog(t *testing.T) *jobLog { return &jobLog{out: t.Output()} }

func (l *jobLog) option() rondo.Option {
	return rondo.WithLogger(slog.New(slog.NewTextHandler(l, nil)))
}

func (l *jobLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, string(line))
	return l.out.Write(line)
}

// count returns how many lines have all the phrases.
func (l *jobLog) count(phrases ...string) (n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, line := range l.lines {
		if !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(line, phrase) }) {
			n++
		}
	}
	return n
}

func (l *jobLog) wants(t *testing.T, n int, phrases ...string) {
	t.Helper()
	if got := l.count(phrases...); got != n {
		t.Errorf("%d lines of the log have %q, want %d", got, phrases, n)
	}
}
