package sim

import (
	"flag"
	"io"
	"os"
	"runtime/debug"
	"testing"

	"github.com/rondo-go/rondo/internal/race"
)

var (
	seedFlag    = flag.Uint64("seed", 0, "replay this seed and print its trace")
	firstFlag   = flag.Uint64("first", 1, "the first seed")
	seedsFlag   = flag.Uint64("seeds", 0, "how many seeds to run (default: a few seconds' worth)")
	workersFlag = flag.Int("workers", 0, "the number of founders, up to 256 (default: 1 to 12, by seed)")
	failsFlag   = flag.Int("fails", 1, "stop after this many failing seeds")
)

// scale cuts a count down for -short and for the race detector.
func scale(n uint64) uint64 {
	if testing.Short() || race.Enabled {
		return max(n/10, 1)
	}
	return n
}

// simulator runs one seed.
type simulator func(seed uint64, founders int, trace io.Writer) (*world, error)

func TestSeeds(t *testing.T) { runSeeds(t, simulate, 4000) }

func runSeeds(t *testing.T, simulate simulator, usual uint64) {
	if *workersFlag < 0 || *workersFlag > 256 {
		t.Fatalf("-workers is %d; give 1 to 256", *workersFlag)
	}
	if *seedFlag != 0 {
		if _, err := simulate(*seedFlag, *workersFlag, os.Stdout); err != nil {
			t.Fatal(err)
		}
		return
	}
	count := *seedsFlag
	if count == 0 {
		count = scale(usual)
	}
	sweep(t, simulate, t.Name(), *firstFlag, count, *workersFlag)
}

func TestLargeViews(t *testing.T) { sweep(t, simulate, "TestSeeds", 1, scale(40), 16) }

func sweep(t *testing.T, simulate simulator, replay string, first, count uint64, workers int) {
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	var events, calls, views, overturned, fails int
	for seed := first; seed < first+count; seed++ {
		s, err := simulate(seed, workers, nil)
		if err != nil {
			t.Errorf("seed %d: %v\nreplay with -run %s -seed %d -workers %d", seed, err, replay, seed, workers)
			if fails++; fails >= *failsFlag {
				return
			}
		}
		events, calls, views = events+s.steps, calls+s.returns, views+len(s.decidedAt)
		if s.overturned {
			overturned++
		}
		if done := seed - first + 1; done == count || done%100_000 == 0 {
			t.Logf("%d seeds: %d events, %d returns, %d views, %d runs with a decision overturned", done, events, calls, views, overturned)
		}
	}
}

func TestASeedReplays(t *testing.T) {
	for seed := uint64(1); seed <= scale(100); seed++ {
		a, _ := simulate(seed, 0, nil)
		b, _ := simulate(seed, 0, nil)
		if a.steps != b.steps || a.now != b.now || a.rng.Uint64() != b.rng.Uint64() {
			t.Fatalf("seed %d took %d events to %v, then %d to %v", seed, a.steps, a.now, b.steps, b.now)
		}
	}
}
