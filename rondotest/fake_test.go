package rondotest_test

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"testing"
)

// fakeT stands in for a test where there is none, or where it should fail.
type fakeT struct {
	testing.TB
	failures []string
	cleanups []func()
	output   io.Writer
}

// withT runs a test, and returns its failures.
func withT(test func(*fakeT)) []string {
	t, done := &fakeT{output: io.Discard}, make(chan struct{})
	go func() {
		defer close(done)
		test(t)
	}()
	<-done
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
	return t.failures
}

func (t *fakeT) Helper()           {}
func (t *fakeT) Output() io.Writer { return t.output }
func (t *fakeT) Cleanup(f func())  { t.cleanups = append(t.cleanups, f) }

func (t *fakeT) Errorf(format string, args ...any) {
	t.failures = append(t.failures, fmt.Sprintf(format, args...))
}

func (t *fakeT) Fatalf(format string, args ...any) {
	t.Errorf(format, args...)
	runtime.Goexit()
}
