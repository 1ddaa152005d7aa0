package storm

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
)

const (
	// founders is so many that a majority outlives any two faults.
	founders = 5
	// reach is how many chunks ahead a fault may be: enough for a few steps and a commit, or for a recovery.
	reach = 250
	// outage outlasts the time in which a silent worker is evicted.
	outage = 20 * time.Second
)

// A fault strikes a worker, and says whether that takes it out of the job.
type fault struct {
	name   string
	fatal  bool
	strike func(c *rondotest.Cluster, worker, other int)
}

var faults = []fault{
	{"kill", true, func(c *rondotest.Cluster, worker, _ int) { c.Kill(worker) }},
	{"kill", true, func(c *rondotest.Cluster, worker, _ int) { c.Kill(worker) }},
	{"crashed replica", true, func(c *rondotest.Cluster, worker, _ int) { c.CrashActor(rondotest.Replica(worker, 0)) }},
	{"freeze", true, func(c *rondotest.Cluster, worker, _ int) {
		c.Freeze(worker)
		time.AfterFunc(outage, func() { c.Thaw(worker) })
	}},
	{"partition", true, func(c *rondotest.Cluster, worker, _ int) { c.Partition(worker) }},
	{"reset", false, func(c *rondotest.Cluster, worker, other int) { c.Reset(worker, other) }},
	{"crashed reducer", false, func(c *rondotest.Cluster, worker, _ int) { c.CrashActor(rondotest.Reducer(worker, 0)) }},
}

// weather strikes one job with bursts of faults, each with fewer faults than the job has copies. The later ones of a burst
// come during the recovery from the first, or soon after it. Each worker that is removed gets a replacement.
//
// Workers have one replica, and join one at a time, so a worker's number is its replica's ID.
type weather struct {
	copies      int
	commitEvery int

	mu      sync.Mutex
	rng     *rand.Rand
	busy    bool // A burst is under way, or a worker is being started.
	started int
	victims []int
	struck  []string
}

func newWeather(seed uint64) *weather {
	rng := rand.New(rand.NewPCG(seed, 0))
	return &weather{copies: 2 + rng.IntN(2), commitEvery: 1 + rng.IntN(4), rng: rng, started: founders}
}

// afterStep begins the next burst once a step has been made without the victims of the last, which shows that the copies
// have been made good, and with their replacements.
func (w *weather) afterStep(c *rondotest.Cluster, members []rondo.ID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var workers []int
	for _, id := range members {
		workers = append(workers, int(id))
	}
	switch {
	case w.busy || slices.ContainsFunc(workers, func(worker int) bool { return slices.Contains(w.victims, worker) }):
	case len(workers) != w.started-len(w.victims): // A joiner is not in yet.
	case len(workers) < founders:
		w.busy = true
		w.started++
		w.mu.Unlock()
		c.Add()
		w.mu.Lock()
		w.busy = false
	default:
		w.busy = true
		w.rng.Shuffle(len(workers), func(a, b int) { workers[a], workers[b] = workers[b], workers[a] })
		w.arm(c, c.AtChunk, reach, workers, w.copies-1)
	}
}

// arm places the next fault of a burst, which strikes the first of workers. The caller holds mu.
func (w *weather) arm(c *rondotest.Cluster, at func(int, func()), within int, workers []int, left int) {
	f := faults[w.rng.IntN(len(faults))]
	at(1+w.rng.IntN(within), func() {
		w.mu.Lock()
		w.struck = append(w.struck, f.name)
		if f.fatal {
			w.victims = append(w.victims, workers[0])
		}
		switch {
		case left == 1:
			w.busy = false
		case f.fatal && w.rng.IntN(3) == 0:
			w.arm(c, c.AtViewChange, 8, workers[1:], left-1)
		default:
			w.arm(c, c.AtChunk, reach/3, workers[1:], left-1)
		}
		w.mu.Unlock()
		f.strike(c, workers[0], workers[1])
	})
}

func (w *weather) removed(worker int) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Contains(w.victims, worker)
}

func (w *weather) faults() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.struck)
}
