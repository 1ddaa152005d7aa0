package reducers

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/internal/vector"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/topology"
)

var sum = kernel.Binary(kernel.Sum, tensor.TypeInt32)

func (r *testRank) useOp(combine kernel.Func) {
	r.run.UserOp = &UserOp{Name: "test"}
	r.run.Combine = combine
}

func TestAnOpThatDoesNotReturnEndsItsRunAndNotTheReducer(t *testing.T) {
	for want, op := range map[string]func(){"out of luck": func() { panic("out of luck") }, "Goexit": runtime.Goexit} {
		t.Run(want, func(t *testing.T) {
			n := job{Spec: ringOf(2), length: 100, chunk: testChunk}.live(t)
			r := n.ranks[1]
			r.useOp(func(_, _, _ []byte) { op() })
			n.launch()
			awaitOutcomes(r)
			if r.settle(); len(r.outcomes) != 1 || r.crashes != 0 {
				t.Fatalf("the run ended with %v, and the reducer crashed %d times", r.outcomes, r.crashes)
			}
			if err, ok := errors.AsType[*OpError](r.outcomes[0]); !ok || !strings.Contains(err.what, want) {
				t.Fatalf("got %v", r.outcomes[0])
			}
		})
	}
}

// The tests from here on run in bubbles, so that only an op that blocks outlasts opPatience.

func TestAWorkerAppliesAnOpToOnePairAtATime(t *testing.T) {
	for _, j := range []job{{Spec: ringOf(3), length: 300, chunk: testChunk}, {Spec: ringOf(3), length: 100_000, chunk: minLent}} {
		synctest.Test(t, func(t *testing.T) {
			n := j.live(t)
			op := &UserOp{}
			var inside atomic.Int32
			for _, r := range n.ranks {
				r.run.UserOp = op
				r.run.Combine = func(dst, a, b []byte) {
					if inside.Add(1) > 1 {
						panic("the op was entered twice")
					}
					time.Sleep(opPatience / 2)
					sum(dst, a, b)
					inside.Add(-1)
				}
			}
			n.launch()
			awaitOutcomes(n.ranks...)
			n.expectSums(topology.AllReduce)
		})
	}
}

// stickOp starts a job in which rank 1's first use of its op lasts until release is called. That waits for it to end.
func stickOp(t *testing.T) (n *testNetwork, release func()) {
	n = job{Spec: ringOf(2), length: 100, chunk: testChunk}.live(t)
	gate := make(chan struct{})
	var entered atomic.Bool
	n.ranks[1].useOp(func(dst, a, b []byte) {
		if entered.Swap(true) {
			sum(dst, a, b)
			return
		}
		gate <- struct{}{}
		<-gate
		clear(dst)
		gate <- struct{}{}
	})
	n.launch()
	await(t, gate, "the op to begin")
	return n, func() {
		gate <- struct{}{}
		await(t, gate, "the op to end")
	}
}

func TestARunIsHaltedAndRedoneWithoutAnOpThatIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, release := stickOp(t)
		n.redo()
		n.launch()
		awaitOutcomes(n.ranks...)
		release()
		synctest.Wait()
		n.ranks[1].settle()
		n.expectSums(topology.AllReduce)
	})
}

func TestARedoWaitsForTheOpOfTheAttemptBeforeAndIgnoresItsResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, release := stickOp(t)
		n.redo()
		n.launch()
		synctest.Wait()
		r := n.ranks[1]
		if r.settle(); len(r.outcomes) > 0 {
			t.Error("the op was applied again while it ran")
		}
		release()
		awaitOutcomes(n.ranks...)
		if n.expectSums(topology.AllReduce); r.crashes > 0 {
			t.Error("the reducer crashed")
		}
	})
}

func TestAnOpThatIsStuckHoldsUpNoOtherRun(t *testing.T) { synctest.Test(t, runBesideStuckOp) }

func runBesideStuckOp(t *testing.T) {
	n, release := stickOp(t)
	defer release()
	for _, r := range n.ranks {
		var other Run
		r.inspect(func(*reducer) { other = Run{Plan: r.run.Plan, Key: r.run.Key} })
		r.dst = make([]int32, len(r.src))
		other.Call++
		other.UserOp = nil
		other.Combine = sum
		other.Outputs = []vector.Vector{{Data: kernel.Bytes(r.dst)}}
		r.Self.Send((*Start)(&other))
	}
	awaitOutcomes(n.ranks...)
	for rank, r := range n.ranks {
		if r.outcomes[0] != nil || !slices.Equal(r.dst, n.sum(2)) {
			t.Errorf("rank %d ended with %v, or has the wrong sum", rank, r.outcomes)
		}
	}
}
