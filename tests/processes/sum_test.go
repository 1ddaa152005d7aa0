package processes_test

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/topology"
)

// elementAt is what the replicas with the given IDs add up to at an index:
// a bit for each in the low byte, and the index above it. It is exact in a float32.
func elementAt(index int, ids ...rondo.ID) (sum float32) {
	for _, id := range ids {
		sum += float32(1<<id + index%4093<<8)
	}
	return sum
}

// sumBuffers is the buffers of one all-reduce.
type sumBuffers struct {
	dst, src []float32
	id       rondo.ID
}

func newSumBuffers(g *rondo.Group, length int, inPlace bool) sumBuffers {
	s := sumBuffers{make([]float32, length), make([]float32, length), g.ID()}
	for i := range s.src {
		s.src[i], s.dst[i] = elementAt(i, s.id), -1
	}
	if inPlace {
		s.dst = s.src
	}
	return s
}

func (s sumBuffers) check(res rondo.Result, err error) error {
	if err != nil {
		return err
	}
	for i, got := range s.dst {
		if want := elementAt(i, res.Contributors...); got != want {
			return fmt.Errorf("element %d of %d is %b, want %b from %v", i, len(s.dst), int(got), int(want), res.Contributors)
		}
		if &s.dst[i] != &s.src[i] && s.src[i] != elementAt(i, s.id) {
			return fmt.Errorf("element %d of the input has changed", i)
		}
	}
	return nil
}

// awkwardLengths lie around the number of ranks, a vector register, the limit
// of small calls, a chunk, and a chunk for each rank.
func awkwardLengths(ranks int) []int {
	const small, chunk = 16 << 10 / 4, chunkSize / 4
	return []int{0, 1, ranks - 1, ranks, ranks + 1, 15, 17, 1021, small - 1, small, small + 1, chunk - 1, chunk + 1, ranks*chunk + 1, 2*ranks*chunk - 1}
}

const chunkSize = 32 << 10

var sweepWorker = procs.Register("process-sweep", func([]string) error {
	return rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		for _, algorithm := range []topology.Algorithm{topology.Ring, topology.Tree} {
			for _, length := range awkwardLengths(g.Size()) {
				for _, inPlace := range []bool{false, true} {
					s := newSumBuffers(g, length, inPlace)
					res, err := rondo.AllReduce(ctx, g, s.dst, s.src, rondo.Sum, rondo.Using(algorithm))
					if err := s.check(res, err); err != nil {
						return fmt.Errorf("%v, in place %v: %w", algorithm, inPlace, err)
					}
					fmt.Println("from", res.Contributors)
				}
			}
		}
		return nil
	}, rondo.WithChunkSize(chunkSize), rondo.WithFailureTimeout(time.Minute))
})

func idsOf(ranks int) (ids []int) {
	for id := range ranks {
		ids = append(ids, id)
	}
	return ids
}

func TestProcessesSumAwkwardLengths(t *testing.T) {
	for _, transport := range jobs.Transports() {
		for _, ranks := range []int{1, 2, 3, 4, 7} {
			t.Run(fmt.Sprint(transport, "/", ranks), func(t *testing.T) {
				t.Parallel()
				full, calls := fmt.Sprint("from ", idsOf(ranks)), 4*len(awkwardLengths(ranks))
				for rank, got := range procs.StartJob(t, ranks, sweepWorker, "RONDO_TRANSPORT="+transport).Succeeds() {
					if n := strings.Count(got, full); n != calls {
						t.Errorf("rank %d had %d full results in %d calls", rank, n, calls)
					}
				}
			})
		}
	}
}

// midCallWorker repeats a call until a member is lost in it. The victim kills
// itself when it finds its result partly written.
var midCallWorker = procs.Register("process-mid-call", func(args []string) error {
	victim, inPlace := args[0] == os.Getenv("RONDO_RANK"), args[1] == "true"
	return rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		for call := 0; ; call++ {
			s := newSumBuffers(g, 100_003, inPlace)
			first, last := s.dst[0], s.dst[len(s.dst)-1]
			handle := rondo.StartAllReduce(ctx, g, s.dst, s.src, rondo.Sum)
			if victim {
				dieBetween(s.dst, first, last)
			}
			res, err := handle.Wait()
			if err := s.check(res, err); err != nil {
				return err
			}
			if len(res.Lost) > 0 {
				fmt.Println("call", call, "from", res.Contributors, "lost", res.Lost, "size", g.Size())
				return nil
			}
		}
	}, rondo.WithChunkSize(4<<10))
})

// dieBetween watches a buffer that a call is writing, which is a race.
//
//go:norace
func dieBetween(dst []float32, first, last float32) {
	for ; dst[len(dst)-1] == last; runtime.Gosched() {
		if dst[0] != first {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		}
	}
}

func TestProcessKilledInMidCall(t *testing.T) {
	cases := []struct {
		ranks, victim int
		inPlace       bool
	}{{3, 0, true}, {2, 0, false}, {2, 1, true}, {4, 2, false}}
	for _, transport := range jobs.Transports() {
		for _, algorithm := range []string{"ring", "tree"} {
			for _, c := range cases {
				t.Run(fmt.Sprintf("%s/%s/%d of %d", transport, algorithm, c.victim, c.ranks), func(t *testing.T) {
					t.Parallel()
					program := midCallWorker.With(strconv.Itoa(c.victim), strconv.FormatBool(c.inPlace))
					job := procs.StartJob(t, c.ranks, program, "RONDO_TRANSPORT="+transport, "RONDO_ALGORITHM="+algorithm)
					survivors := slices.Delete(idsOf(c.ranks), c.victim, c.victim+1)
					call := job.Workers[survivors[0]].Await(`^call \d+ `)[0]
					want := fmt.Sprintf("%sfrom %v lost [%d] size %d", call, survivors, c.victim, c.ranks-1)
					for _, rank := range survivors {
						if got := job.Workers[rank].Succeeds(); !strings.Contains(got, want) || !strings.Contains(got, "WARN") {
							t.Errorf("rank %d did not warn and print %q", rank, want)
						}
					}
				})
			}
		}
	}
}
