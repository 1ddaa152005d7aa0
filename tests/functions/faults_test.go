package functions_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/function"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/tests/internal/scale"
)

func TestFunctionFailsWhenItsTargetIsLost(t *testing.T) {
	for name, fault := range map[string]func(*testJob){
		"killed":         func(j *testJob) { j.Kill(1) },
		"cut off":        func(j *testJob) { j.Partition(1) },
		"replica killed": func(j *testJob) { j.StopActor(rondotest.Replica(1, 0)) },
		"left":           func(j *testJob) { _ = j.groups[2].Close() },
	} {
		t.Run(name, func(t *testing.T) {
			j := startJob(t, 3, 2, rondo.WithFailureTimeout(2*time.Second))
			h := j.instantiate(t, "Block", "/task:1/cpu:0", nil)
			done := background(t.Context(), h)
			<-j.entered
			fault(j)
			fails(t, <-done, function.ErrDeviceLost, "/job:worker/replica:0/task:1/device:CPU:0")
			fails(t, <-background(t.Context(), h), function.ErrDeviceLost)
			h.Release()
			if n := j.counted.Load(); n != 1 {
				t.Errorf("the function ran %d times", n)
			}
			_, err := j.devices[0].Instantiate(t.Context(), "Block", "/task:1/cpu:0", nil)
			fails(t, err, function.ErrUnknownDevice)
			echoes(t, j.instantiate(t, "Echo", "/task:2", attrsOf(tensor.TypeUint8)), noise(0, 100<<10))
		})
	}
}

func TestFunctionCallersDeathFreesItsHandlesAndCancelsItsCalls(t *testing.T) {
	j := startJob(t, 3, 1)
	survivor, err := j.devices[2].Instantiate(t.Context(), "Pid", "/task:1", nil)
	if err != nil {
		t.Fatal(err)
	}
	j.instantiate(t, "Pid", "/task:1", nil)
	done := background(t.Context(), j.instantiate(t, "Block", "/task:1", nil))
	<-j.entered
	awaitHandles(t, j.devices[1], 3)
	j.Kill(0)
	<-j.cancelled
	awaitHandles(t, j.devices[1], 1)
	if err := <-done; err == nil {
		t.Error("the dead caller's call succeeded")
	}
	if _, err := survivor.Run(t.Context()); err != nil {
		t.Error(err)
	}
}

// The tensor takes at least 8 chunks each way.
func TestFunctionTransfersMeetFaults(t *testing.T) {
	x := noise(0, 2<<20)
	start := func(t *testing.T) (*testJob, *function.Handle) {
		j := startJob(t, 3, 1, rondo.WithChunkSize(256<<10))
		return j, j.instantiate(t, "Echo", "/task:1", attrsOf(tensor.TypeUint8))
	}
	for _, chunk := range []int{1, 5, 16} {
		for name, fault := range map[string]func(*testJob){
			"reset":            func(j *testJob) { j.Reset(0, 1) },
			"bystander killed": func(j *testJob) { j.Kill(2) },
			"reducer crashed":  func(j *testJob) { j.CrashActor(rondotest.Reducer(1, 0)) },
		} {
			t.Run(fmt.Sprint(name, " at ", chunk), func(t *testing.T) {
				j, h := start(t)
				struck := make(chan struct{})
				j.AtChunk(chunk, func() { fault(j); close(struck) })
				echoes(t, h, x)
				<-struck
				if n := j.counted.Load(); n != 1 {
					t.Errorf("the function ran %d times", n)
				}
			})
		}
		t.Run(fmt.Sprint("target killed at ", chunk), func(t *testing.T) {
			j, h := start(t)
			j.AtChunk(chunk, func() { j.Kill(1) })
			fails(t, <-background(t.Context(), h, x), function.ErrDeviceLost)
		})
		t.Run(fmt.Sprint("cancelled at ", chunk), func(t *testing.T) {
			j, h := start(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			j.AtChunk(chunk, cancel)
			scratch := noise(1, 9<<20)
			fails(t, <-background(ctx, h, scratch), context.Canceled)
			data, _ := scratch.Bytes()
			clear(data) // The race detector objects if anything still reads it.
			echoes(t, h, x)
		})
	}
}

func TestFunctionRunsOnceWhateverTheNetworkLoses(t *testing.T) {
	j := startJob(t, 2, 1, rondo.WithFailureTimeout(time.Minute))
	block, echo := j.instantiate(t, "Block", "/task:1", nil), j.instantiate(t, "Echo", "/task:1", attrsOf(tensor.TypeBool))
	j.Cut(1, 0)
	blocked, echoed := background(t.Context(), block), background(t.Context(), echo, tensor.Scalar(true))
	<-j.entered
	time.Sleep(200 * time.Millisecond) // Both requests are repeated meanwhile: one while it runs, one after its reply was lost.
	j.Heal()
	if err := <-echoed; err != nil {
		t.Error(err)
	}
	close(j.unblock)
	if err := <-blocked; err != nil {
		t.Error(err)
	}
	if n := j.counted.Load(); n != 2 {
		t.Errorf("two calls ran %d times", n)
	}
}

func TestFunctionInstantiationThatIsGivenUpLeavesNothing(t *testing.T) {
	j := startJob(t, 2, 1, rondo.WithFailureTimeout(time.Minute))
	j.Cut(1, 0)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := j.devices[0].Instantiate(ctx, "Pid", "/task:1", nil)
		done <- err
	}()
	awaitHandles(t, j.devices[1], 1)
	cancel()
	fails(t, <-done, context.Canceled)
	awaitHandles(t, j.devices[1], 0)
}

func TestFunctionHandlesHaveALimit(t *testing.T) {
	if !*scale.Long {
		t.Skip("needs -long")
	}
	const limit = 1 << 16
	j := startJob(t, 1, 1)
	var last *function.Handle
	for range limit {
		last = j.instantiate(t, "Block", "", nil)
	}
	_, err := j.devices[0].Instantiate(t.Context(), "Block", "", nil)
	if !strings.Contains(fmt.Sprint(err), "release some") {
		t.Fatalf("one handle too many gave %v", err)
	}
	last.Release()
	awaitHandles(t, j.devices[0], limit-1)
	j.instantiate(t, "Block", "", nil)
}
