package workload

import (
	"flag"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rondo-go/rondo/tests/internal/procs"
)

var (
	firstSeed     = flag.Uint64("seed", 1, "the seed of the first job; each further job takes the next")
	onlyTransport = flag.String("transport", "", "the transport of every job, instead of each in turn")
	leastDuration = flag.Duration("duration", 0, "start new jobs for so long")
	leastKills    = flag.Int("kills", 0, "start new jobs until so many workers have been killed")
)

func TestMain(m *testing.M) { procs.Main(m) }

func transports() []string {
	switch {
	case *onlyTransport != "":
		return []string{*onlyTransport}
	case runtime.GOOS == "linux":
		return []string{"shm", "tcp", "remoting"}
	}
	return []string{"tcp", "remoting"}
}

// TestWorkload runs a job on each transport, and more if its flags ask for them.
// A long run is many jobs, so that what the model must hold stays small, and so
// that a failure is named by one short job.
func TestWorkload(t *testing.T) {
	sum := &totals{kinds: map[kind]int{}, classes: map[class]int{}}
	began := time.Now()
	defer func() { t.Logf("in %v: %v", time.Since(began).Round(time.Second), sum) }()
	for i := 0; i < len(transports()) || time.Since(began) < *leastDuration || sum.kills < *leastKills; i++ {
		seed := *firstSeed + uint64(i)
		transport := transports()[i%len(transports())]
		if !t.Run(fmt.Sprint("seed ", seed, " ", transport), func(t *testing.T) { runJob(t, seed, transport, sum) }) {
			t.Fatalf("to run that job again: go test ./tests/workload -run Workload -seed %d -transport %s", seed, transport)
		}
	}
	for _, k := range allKinds {
		if sum.jobs > 0 && sum.kinds[k] == 0 {
			t.Errorf("no %s succeeded, so the run says nothing about that call", k)
		}
	}
}

// totals counts what a run did. A call counts once, however many members made it.
type totals struct {
	jobs, calls                                            int
	kills, exits, failures, pauses, freezes, resets, joins int
	preemptions, evictions                                 int

	kinds   map[kind]int // of the calls that succeeded
	classes map[class]int
}

func (s *totals) count(h *history) {
	s.jobs++
	for _, c := range h.calls {
		if len(c.witnesses) > 0 {
			first := c.witnesses[0]
			s.calls++
			s.classes[first.Class]++
			if first.Class == succeeded {
				s.kinds[first.began.Kind]++
			}
		}
	}
}

func (s *totals) String() string {
	var outcomes []string
	for _, c := range slices.Sorted(maps.Keys(s.classes)) {
		outcomes = append(outcomes, fmt.Sprint(s.classes[c], " ", c))
	}
	return fmt.Sprintf("%d jobs, %d calls (%s), %d kills, %d exits, %d failures, %d pauses, %d freezes, %d resets, %d joins, %d preemptions, %d evictions",
		s.jobs, s.calls, strings.Join(outcomes, ", "), s.kills, s.exits, s.failures, s.pauses, s.freezes, s.resets, s.joins, s.preemptions, s.evictions)
}
