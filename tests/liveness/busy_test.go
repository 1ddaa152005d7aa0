package liveness

import (
	"fmt"
	"testing"
	"time"

	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/tests/internal/scale"
)

// A load is what a busy worker does, and in what kind of job.
type load struct {
	goroutines, processors int
	lasts, timeout         time.Duration
}

// chooseLoad has a short form, in which fewer goroutines make a worker as late for a shorter timeout.
func chooseLoad() load {
	if *scale.Long {
		return load{goroutines: 300, processors: 2, lasts: 15 * time.Second, timeout: 5 * time.Second}
	}
	return load{goroutines: 50, processors: 1, lasts: 4 * time.Second, timeout: time.Second}
}

func startJob(t *testing.T, workers int) ([]*procs.Process, load) {
	t.Helper()
	l := chooseLoad()
	job := procs.StartJob(t, workers, worker, fmt.Sprint("GOMAXPROCS=", l.processors), fmt.Sprint("RONDO_FAILURE_TIMEOUT=", l.timeout))
	rollCall(t, job.Workers...)
	return job.Workers, l
}

func makeBusy(w *procs.Process, goroutines int) {
	w.Send(fmt.Sprint("compute ", goroutines))
	w.Await("^computing$")
}

// In a job of ten, most workers do not ping the busy one until they are told that it is missing.
func TestABusyWorkerStays(t *testing.T) {
	for _, size := range []int{3, 10} {
		t.Run(fmt.Sprint("among ", size), func(t *testing.T) {
			workers, load := startJob(t, size)
			makeBusy(workers[0], load.goroutines)
			time.Sleep(load.lasts) // This is the fault, and not a wait.
			order("rest", workers[0])
			rollCall(t, workers...)
			finish(workers...)
		})
	}
}

// Both of these need a view change, in which the busy worker has to vote.
func TestAJobGoesOnWhileAWorkerIsBusy(t *testing.T) {
	t.Parallel()
	t.Run("after a kill", func(t *testing.T) {
		workers, load := startJob(t, 3)
		makeBusy(workers[0], load.goroutines)
		workers[2].Kill()
		rollCall(t, workers[:2]...)
		order("rest", workers[0])
		finish(workers[:2]...)
	})
	t.Run("after a cancellation", func(t *testing.T) {
		workers, load := startJob(t, 3)
		makeBusy(workers[2], load.goroutines)
		order("cancel", workers...)
		workers[0].Await("^cancelled$")
		order("rest", workers[2])
		rollCall(t, workers...)
		finish(workers...)
	})
}

func TestABusyWorkerThatFreezesIsEvicted(t *testing.T) {
	t.Parallel()
	workers, load := startJob(t, 3)
	makeBusy(workers[2], load.goroutines)
	time.Sleep(load.timeout) // By now it has told the others that it is busy.
	workers[2].Stop()
	rollCall(t, workers[:2]...)
	finish(workers[:2]...)
}

func TestAWorkerThatIsFarTooBusyIsToldWhyItIsOut(t *testing.T) {
	t.Parallel()
	workers, load := startJob(t, 3)
	// Go runs each goroutine for at least 10 ms, so each wait for a turn takes 6 timeouts, and an answer takes two turns.
	makeBusy(workers[2], load.processors*int(6*load.timeout/(10*time.Millisecond)))
	rollCall(t, workers[:2]...)
	order("rest", workers[2])
	workers[2].Fails("goroutines waited", "compute on fewer goroutines", "RONDO_FAILURE_TIMEOUT")
	finish(workers[:2]...)
}
