package rondotest

import (
	"io"
	"sync"
)

// output is the test's log for as long as the test runs. A worker that was never closed may still log just after that,
// which package testing would answer with a panic.
type output struct {
	mu sync.Mutex
	w  io.Writer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.w.Write(p)
}

func (o *output) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.w = io.Discard
}
