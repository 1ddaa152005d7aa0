// Package bulktest shows, with no clock, that a large copy lets other goroutines run.
package bulktest

import (
	"context"
	"runtime"
	"sync"
	"syscall"
	"testing"
)

const (
	// Size is the length of the source that Interruptible provides.
	Size = 32 << 20
	// margin keeps the marks away from the ends, where a header may be.
	margin = 1024
	// attempts is far more than it takes for a time slice to end during a copy.
	attempts = 200
)

// Interruptible fails the test unless another goroutine can run while transfer
// reads src. transfer returns a copy, with every byte in the same place.
//
// On one processor, a second goroutine changes a mark near each end of src, both
// to the same value. A copy in which they differ was therefore interrupted.
func Interruptible(t *testing.T, transfer func(src []byte) []byte) {
	t.Helper()
	// The race is the point, and the race detector does not watch mapped memory.
	src, err := syscall.Mmap(-1, 0, Size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = syscall.Munmap(src) }()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))

	ctx, stop := context.WithCancel(t.Context())
	var marker sync.WaitGroup
	defer marker.Wait()
	defer stop()
	marker.Go(func() {
		for mark := byte(0); ctx.Err() == nil; mark++ {
			src[margin] = mark
			src[Size-margin] = mark
			runtime.Gosched()
		}
	})
	for range attempts {
		if dst := transfer(src); dst[margin] != dst[Size-margin] {
			return
		}
	}
	t.Errorf("no other goroutine ran during any of %d copies of %d MiB", attempts, Size>>20)
}
