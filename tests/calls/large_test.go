package calls_test

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"syscall"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/tests/internal/scale"
)

// hugeWorker all-reduces more than 2^31 elements in place, and then broadcasts them.
var hugeWorker = jobs.Program("huge", func(ctx context.Context, g *rondo.Group, _ []int) error {
	x := make([]uint8, min(1<<31+12345, math.MaxInt))
	for i := range x {
		x[i] = uint8(i%251 + g.Rank()) // A prime period shows a block that lands in the wrong place.
	}
	holdsSum := func(_ rondo.Result, err error) error {
		for i := 0; i < len(x) && err == nil; i++ {
			if want := uint8(i%251*2 + 1); x[i] != want {
				err = fmt.Errorf("element %d is %d, want %d", i, x[i], want)
			}
		}
		return err
	}
	if err := holdsSum(rondo.AllReduce(ctx, g, x, x, rondo.Sum)); err != nil {
		return err
	}
	if g.Rank() != 0 {
		clear(x)
	}
	return holdsSum(rondo.Broadcast(ctx, g, x, 0))
})

func TestCallsTakeMoreThan2To31Elements(t *testing.T) {
	if !*scale.Long {
		t.Skip("needs -long and 9 GiB")
	}
	procs.StartJob(t, 2, hugeWorker, jobs.Patient).Succeeds()
}

func peakMiB() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on bad arguments.
	if runtime.GOOS == "darwin" {
		return float64(usage.Maxrss) / (1 << 20)
	}
	return float64(usage.Maxrss) / (1 << 10)
}

// frugalWorker measures how far an out-of-place all-reduce of 1 GiB raises the peak of resident memory.
var frugalWorker = jobs.Program("frugal", func(ctx context.Context, g *rondo.Group, _ []int) error {
	src, dst := make([]float32, 1<<28), make([]float32, 1<<28)
	for i := range src {
		src[i], dst[i] = float32(i%1021), -1
	}
	before := peakMiB()
	if _, err := rondo.AllReduce(ctx, g, dst, src, rondo.Sum); err != nil {
		return err
	}
	added := peakMiB() - before
	for i, got := range dst {
		if got != 2*src[i] {
			return fmt.Errorf("element %d is %v, want %v", i, got, 2*src[i])
		}
	}
	fmt.Printf("the call added %.1f MiB\n", added)
	if added >= 64 {
		return fmt.Errorf("%.1f MiB is not under 64", added)
	}
	return nil
})

func TestCallsOutOfPlaceAddLittleMemory(t *testing.T) {
	if !*scale.Long {
		t.Skip("needs -long and 5 GiB")
	}
	for _, transport := range jobs.Transports() {
		t.Run(transport, func(t *testing.T) {
			env := []string{jobs.Patient, "RONDO_TRANSPORT=" + transport}
			if transport == "remoting" {
				// Remoting leaves garbage for every chunk, which by default may grow as
				// large as the caller's buffers. This measures what the call keeps alive.
				env = append(env, "GOGC=1")
			}
			t.Log(procs.StartJob(t, 2, frugalWorker, env...).Succeeds())
		})
	}
}
