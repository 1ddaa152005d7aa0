package chaos_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tests/internal/scale"
)

var firstSeed = flag.Uint64("chaos-seed", 1, "the first seed of TestChaosSoak")

// soak keeps a job at one size through faults. Joiners are added one at a
// time, so a worker's number is its replica's ID.
type soak struct {
	*elasticJob
	rng   *rand.Rand
	alive []int
}

// faults strike among w, the workers in a random order, and return those
// that must end of it.
var faults = []struct {
	name   string
	strike func(s *soak, w []int) []int
}{
	{"kill", func(s *soak, w []int) []int {
		dead := w[:1+s.rng.IntN(len(w)-1)]
		s.sometime(func() { s.killAll(dead...) })
		return dead
	}},
	{"kill in a recovery", func(s *soak, w []int) []int {
		s.AtViewChange(1+s.rng.IntN(10), func() { s.Kill(w[2]) })
		s.sometime(func() { s.killAll(w[:2]...) })
		return w[:3]
	}},
	{"freeze", func(s *soak, w []int) []int {
		s.sometime(func() { s.Freeze(w[0]) })
		s.awaitSize(len(w) - 1)
		s.Thaw(w[0])
		return w[:1]
	}},
	{"partition", func(s *soak, w []int) []int {
		s.sometime(func() { s.Partition(w[:2]...) })
		s.awaitSize(len(w) - 2)
		s.Heal()
		return w[:2]
	}},
	{"partition in a recovery", func(s *soak, w []int) []int {
		s.AtViewChange(1+s.rng.IntN(10), func() { s.Partition(w[1]) })
		s.sometime(func() { s.Kill(w[0]) })
		s.awaitSize(len(w) - 2)
		s.Heal()
		return w[:2]
	}},
	{"broken link", func(s *soak, w []int) []int {
		s.sometime(func() { s.Cut(w[0], w[1]) })
		s.isOut(max(w[0], w[1]))
		s.Heal()
		return []int{max(w[0], w[1])}
	}},
	{"passing freeze and partition", func(s *soak, w []int) []int {
		s.sometime(func() { s.Freeze(w[0]); s.Partition(w[1]) })
		time.Sleep(time.Duration(s.rng.IntN(3000)) * time.Millisecond)
		s.Thaw(w[0])
		s.Heal()
		return nil
	}},
	{"resets", func(s *soak, w []int) []int {
		s.AtViewChange(1+s.rng.IntN(10), func() { s.Reset(w[1], w[2]) })
		s.sometime(func() { s.Reset(w[0], w[1]) })
		return nil
	}},
	{"actors that restart", func(s *soak, w []int) []int {
		s.AtViewChange(1+s.rng.IntN(10), func() { s.CrashActor(rondotest.Membership(w[1])) })
		s.sometime(func() { s.CrashActor(rondotest.Reducer(w[0], 0)) })
		return nil
	}},
	{"actors that do not", func(s *soak, w []int) []int {
		s.sometime(func() { s.CrashActor(rondotest.Replica(w[0], 0)); s.StopActor(rondotest.Worker(w[1])) })
		return w[:2]
	}},
}

// sometime runs a fault at any chunk of the next two steps, and returns afterwards.
func (s *soak) sometime(fault func()) {
	s.atChunk(1+s.rng.IntN(120), fault)
}

func (s *soak) round() {
	fault, w := faults[s.rng.IntN(len(faults))], slices.Clone(s.alive)
	s.rng.Shuffle(len(w), func(a, b int) { w[a], w[b] = w[b], w[a] })
	s.t.Logf("%s among %v", fault.name, w)
	gone := fault.strike(s, w)
	for _, worker := range gone {
		s.ends(worker, rondotest.ErrKilled, rondo.ErrEvicted, rondo.ErrNoQuorum)
	}
	s.alive = slices.DeleteFunc(s.alive, func(worker int) bool { return slices.Contains(gone, worker) })
	for s.awaitSize(len(s.alive)); len(s.alive) < len(w); s.awaitSize(len(s.alive)) {
		s.alive = append(s.alive, s.Add())
	}
	s.advance(3) // Long enough for every lease to be renewed.
}

// horovod/horovod#3264: one fault after another, the replacements' turn next.
func TestChaosSoak(t *testing.T) {
	seeds, rounds := uint64(1), 35
	if *scale.Long {
		seeds, rounds = 20, 250
	}
	for seed := *firstSeed; seed < *firstSeed+seeds; seed++ {
		bubble(t, fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := &soak{startJob(t, 5), rand.New(rand.NewPCG(seed, 0)), []int{0, 1, 2, 3, 4}}
			for range rounds {
				s.round()
			}
			var survivors []rondo.ID
			for _, worker := range s.alive {
				survivors = append(survivors, rondo.ID(worker))
			}
			s.finish(survivors...)
		})
	}
}

// resourceUsage is what the process holds on to.
type resourceUsage struct{ heap, goroutines, descriptors int }

func measure() resourceUsage {
	var memory runtime.MemStats
	runtime.GC()
	runtime.GC() // The second empties every sync.Pool.
	runtime.ReadMemStats(&memory)
	descriptors, _ := os.ReadDir("/dev/fd") // Where there is no such directory, they go unchecked.
	return resourceUsage{int(memory.HeapAlloc), runtime.NumGoroutine(), len(descriptors)}
}

// tensorflow/tensorflow#42616
func TestChaosManyCallsAndGroupsLeaveNothingBehind(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	const callsPerGroup = 50
	groups := 200
	if *scale.Long {
		groups = 2000
	}
	var usage []resourceUsage
	bubble(t, "", func(t *testing.T) {
		rondotest.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
			for range 2 {
				for range groups / 2 {
					if err := regroup(ctx, g, callsPerGroup); err != nil {
						return err
					}
				}
				if time.Sleep(time.Second); g.Rank() == 0 {
					usage = append(usage, measure())
				}
				time.Sleep(time.Second)
			}
			return nil
		})
	})
	if len(usage) != 2 {
		t.FailNow()
	}
	t.Logf("after %d calls and after twice as many: %+v", groups/2*callsPerGroup, usage)
	if a, b := usage[0], usage[1]; b.heap > a.heap+64<<10 || b.goroutines > a.goroutines || b.descriptors > a.descriptors {
		t.Errorf("usage grew from %+v to %+v", a, b)
	}
}

func regroup(ctx context.Context, g *rondo.Group, calls int) error {
	sub, _, err := rondo.Split(ctx, g, 0, -g.Rank())
	for i := 0; i < calls && err == nil; i++ {
		x := []int{i}
		if _, err = rondo.AllReduce(ctx, []*rondo.Group{g, sub}[i%2], x, x, rondo.Sum); err == nil && x[0] != 2*i {
			err = fmt.Errorf("the sum is %d, want %d", x[0], 2*i)
		}
	}
	if err != nil {
		return err
	}
	return sub.Close()
}
