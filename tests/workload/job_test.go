package workload

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

// member is a worker process.
type member struct {
	*procs.Process
	replicas int
	ids      []rondo.ID // known once it is admitted
}

// job is the driver. Its seed fixes the job's shape, script and faults, but not
// where the scheduler has each worker when a fault strikes.
type job struct {
	t      *testing.T
	rng    *rand.Rand
	totals *totals
	procs  *procs.Job
	dir    string
	size   int // in workers

	members  []*member  // the healthy ones
	outcomes []func()   // each waits for a victim to end as it should
	clean    []rondo.ID // the replicas that have left cleanly
}

// runJob runs one job and judges its journals.
func runJob(t *testing.T, seed uint64, transport string, sum *totals) {
	j := &job{rng: rand.New(rand.NewPCG(seed, 0)), totals: sum, dir: journalDir(t)}
	// In a test of their own the processes' output is logged only if they are at fault.
	if !t.Run("processes", func(t *testing.T) { j.run(t, seed, transport) }) {
		return
	}
	journals, err := readJournals(j.dir)
	if err != nil {
		t.Fatal(err)
	}
	h := newHistory(journals, j.clean)
	broken := h.judge()
	for _, err := range broken[:min(len(broken), 5)] {
		t.Error(err)
	}
	if len(broken) > 0 {
		t.Errorf("%d promises were broken in %d calls", len(broken), len(h.calls))
	}
	sum.count(h)
}

// run takes the job through one round of each fault, and then has all leave.
func (j *job) run(t *testing.T, seed uint64, transport string) {
	j.t = t
	j.found(seed, transport)
	for _, fault := range j.drawFaults() {
		j.dawdle()
		fault()
		j.settle()
		j.replenish()
	}
	for len(j.members) > 0 {
		j.exit()
	}
	j.settle()
}

// journalDir makes a directory that outlives a test which fails.
func journalDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "rondo-workload-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the journals are in", dir)
		} else if err := os.RemoveAll(dir); err != nil {
			t.Error(err)
		}
	})
	return dir
}

func (j *job) found(seed uint64, transport string) {
	j.size = 3 + j.rng.IntN(3)
	env := []string{"RONDO_TRANSPORT=" + transport}
	// Small chunks give short buffers many blocks. With the default, the longest fill a ring.
	longest := 300_000
	if chunk := pick(j.rng, 0, 1001, 4096, 32768); chunk > 0 {
		env = append(env, fmt.Sprint("RONDO_CHUNK_SIZE=", chunk))
		longest = 4 * chunk
	}
	command := workerProgram.With("-seed", fmt.Sprint(seed), "-longest", fmt.Sprint(longest), "-journals", j.dir)
	j.procs = procs.NewJob(j.t, j.size, command, env...)
	var founders []*member
	for rank := range j.size {
		founders = append(founders, j.start(func(env ...string) *procs.Process { return j.procs.StartFounder(rank, env...) }))
	}
	j.admit(founders)
}

func (j *job) start(start func(env ...string) *procs.Process, env ...string) *member {
	replicas := pick(j.rng, 1, 1, 2, 3)
	return &member{Process: start(append(env, fmt.Sprint(replicasVariable, "=", replicas))...), replicas: replicas}
}

func (j *job) startJoiner() *member {
	var living []string
	for _, m := range j.members {
		living = append(living, m.Address)
	}
	return j.start(j.procs.StartJoiner, "RONDO_JOIN="+strings.Join(living, ","))
}

// admit waits until the newcomers are in the job.
func (j *job) admit(newcomers []*member) {
	for _, m := range newcomers {
		for range m.replicas {
			id, _ := strconv.Atoi(m.Await(`^admitted as (\d+)$`)[1])
			m.ids = append(m.ids, rondo.ID(id))
		}
	}
	j.members = append(j.members, newcomers...)
	// In the order of their ranks, the first is the one that leads a recovery.
	slices.SortFunc(j.members, func(a, b *member) int { return int(a.ids[0] - b.ids[0]) })
	j.settle()
}

// replenish starts joiners, all at once, until the job has its size again.
func (j *job) replenish() {
	var joiners []*member
	for range j.size - len(j.members) {
		joiners = append(joiners, j.startJoiner())
		j.totals.joins++
	}
	j.admit(joiners)
}

// settle waits until the victims have ended and the rest have gone on. A healthy
// worker that has ended fails the test here, because it does not answer.
func (j *job) settle() {
	for _, outcome := range j.outcomes {
		outcome()
	}
	j.outcomes = nil
	j.goOn()
}

// goOn waits until the healthy workers have begun a new step with nobody else.
func (j *job) goOn() {
	var want []rondo.ID
	for _, m := range j.members {
		want = append(want, m.ids...)
	}
	slices.Sort(want)
	deadline := time.Now().Add(2 * patience)
	for behind := j.members; len(behind) > 0; {
		if time.Now().After(deadline) {
			j.t.Fatalf("the job has not come to have the members %v", want)
		}
		for _, m := range j.members {
			m.Send(string(orderReport))
		}
		behind = slices.DeleteFunc(slices.Clone(j.members), func(m *member) bool {
			return m.Await(`^step \d+ has members (.*)$`)[1] == fmt.Sprint(want)
		})
	}
}
