package strategy_test

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/strategy"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/tests/internal/scale"
)

// These programs move gigabytes with the default failure timeout, while the
// garbage collector keeps asking the process to stop. No worker may be evicted.

const stallBytes = 2100 << 20

// stallProgram also prints the longest time for which the process stood still.
func stallProgram(name string, fn func(context.Context, *rondo.Group, []string) error, opts ...rondo.Option) procs.Command {
	return procs.Register("stall "+name, func(args []string) error {
		var longest atomic.Int64
		go func() {
			for last := time.Now(); ; last = time.Now() {
				time.Sleep(10 * time.Millisecond)
				longest.Store(max(longest.Load(), time.Since(last).Milliseconds()))
			}
		}()
		go func() {
			for range time.Tick(100 * time.Millisecond) {
				runtime.GC()
			}
		}()
		defer func() { fmt.Printf("stood still for at most %d ms\n", longest.Load()) }()
		return rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error { return fn(ctx, g, args) }, opts...)
	})
}

// stallMark writes to one byte of each MiB, and stallCheck looks for that.
func stallMark(data []byte) []byte {
	for i := 0; i < len(data); i += 1 << 20 {
		data[i] = byte(i>>20%251 + 1)
	}
	return data
}

func stallCheck(data []byte) error {
	if len(data) != stallBytes {
		return fmt.Errorf("got %d bytes, want %d", len(data), stallBytes)
	}
	for i := 0; i < len(data); i += 1 << 20 {
		if data[i] != byte(i>>20%251+1) {
			return fmt.Errorf("byte %d is %d", i, data[i])
		}
	}
	return nil
}

type stallState struct{}

func (stallState) MarshalBinary() ([]byte, error)    { return stallMark(make([]byte, stallBytes)), nil }
func (stallState) UnmarshalBinary(data []byte) error { return stallCheck(data) }

var stallSync = stallProgram("sync", func(ctx context.Context, g *rondo.Group, _ []string) error {
	fmt.Println("started")
	if _, err := rondo.Sync(ctx, g, stallState{}); err != nil {
		return err
	}
	return check.Err(rondo.Barrier(ctx, g))
}, rondo.WithMinReplicas(2))

var stallGather = stallProgram("gather", func(ctx context.Context, g *rondo.Group, _ []string) error {
	dst := make([][]byte, 2)
	src := stallMark(make([]byte, stallBytes*g.Rank()))
	if _, err := rondo.Gather(ctx, g, dst, src, 0, rondo.RequireAll()); err != nil || g.Rank() != 0 {
		return err
	}
	return stallCheck(dst[1])
})

// stallTraining takes a variable through a step, a checkpoint and a joiner's admission.
var stallTraining = stallProgram("training", func(ctx context.Context, g *rondo.Group, args []string) error {
	return program(func(ctx context.Context, s *strategy.Strategy) {
		const size = stallBytes / 4
		v := must(strategy.NewVariable(ctx, s, "v", []int{size}, func(_ *strategy.Replica, v []byte) { v[size-1] = 7 }))
		data := must(strategy.FromSlice(s, "d", []int{0}, 1))
		fmt.Println("started")
		for s.Size() < 2 {
			must(s.Sync(ctx))
		}
		expect("steps", len(must(batchesOf(ctx, data))), 1)
		noError(s.Save(ctx, args[0]))
		expect("restored", must(s.Restore(ctx, args[0])), true)
		expect("the last element", must(v.Read(ctx))[size-1], 7)
		expect("replicas", s.Size(), 2)
	})(ctx, g)
})

func TestGigabytesGetNobodyEvicted(t *testing.T) {
	if !*scale.Long {
		t.Skip("needs -long and 7 GiB")
	}
	withJoiner := func(t *testing.T, command procs.Command) {
		job := procs.StartJob(t, 1, command)
		job.Workers[0].Await("started")
		job.StartJoiner().Succeeds()
		t.Log(job.Succeeds())
	}
	t.Run("Sync", func(t *testing.T) { withJoiner(t, stallSync) })
	t.Run("Gather", func(t *testing.T) { t.Log(procs.StartJob(t, 2, stallGather).Succeeds()) })
	t.Run("Strategy", func(t *testing.T) { withJoiner(t, stallTraining.With(filepath.Join(t.TempDir(), "model"))) })
}
