package rondotest

import (
	"context"
	"fmt"
	"reflect"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
)

// Open calls alone do not show a deadlock, since another goroutine of a program may be about to make the call that is
// missing. A goroutine inherits the profiler labels of the one that starts it, so a label finds all those of a test: its
// workers', and its own, which may be about to end the wait with a fault.

const module = "github.com/rondo-go/rondo"

// harmlessWaits begins the names of the functions in which a goroutine can end no deadlock.
var harmlessWaits = []string{
	// These wait for a call, or for another goroutine of the program.
	module + "/internal/scheduler.(*Scheduler).Park",
	module + "/actors.(*Replica).World",
	module + "/internal/guard.Apart",
	module + "/strategy.",
	"sync.runtime_SemacquireWaitGroup",
	// This waits for a subtest.
	"testing.",
	// These are where the goroutines of an idle worker wait.
	module + "/actors.(*Worker).run",
	module + "/internal/link.(*watcher).run",
}

// label is the same for all clusters of a test. It does not ask for the test's name, which a fake [testing.TB] may lack.
func (c *Cluster) label() string {
	if reflect.TypeOf(c.t).Kind() == reflect.Pointer {
		return fmt.Sprintf("%p", c.t)
	}
	return fmt.Sprintf("%p", c)
}

// claimGoroutine marks the calling goroutine, and all that it will start, as the test's.
func (c *Cluster) claimGoroutine() {
	pprof.SetGoroutineLabels(pprof.WithLabels(context.Background(), pprof.Labels("rondotest", c.label())))
}

// programsAreBlocked reports whether no goroutine of the test can go on before some call has ended.
func (c *Cluster) programsAreBlocked() bool {
	var profile strings.Builder
	if pprof.Lookup("goroutine").WriteTo(&profile, 1) != nil {
		return false
	}
	found := false
	for record := range strings.SplitSeq(profile.String(), "\n\n") {
		if !strings.Contains(record, strconv.Quote(c.label())) {
			continue
		}
		if !isBlocked(stackOf(record)) {
			return false
		}
		found = true
	}
	return found
}

// stackOf returns the functions of a profile's record from the innermost outwards. It reads the program counters, since the
// text leaves out the runtime's functions.
func stackOf(record string) (functions []string) {
	_, rest, _ := strings.Cut(record, " @ ")
	line, _, _ := strings.Cut(rest, "\n")
	var counters []uintptr
	for field := range strings.FieldsSeq(line) {
		if counter, err := strconv.ParseUint(field, 0, 64); err == nil {
			counters = append(counters, uintptr(counter))
		}
	}
	for frames, more := runtime.CallersFrames(counters), len(counters) > 0; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		functions = append(functions, frame.Function)
	}
	return functions
}

func isBlocked(stack []string) bool {
	if slices.Contains(stack, module+"/rondotest.(*Cluster).await") {
		return true // It waits for a worker.
	}
	caller := slices.IndexFunc(stack, func(function string) bool { return !strings.HasPrefix(function, "runtime.") })
	return caller > 0 && stack[0] == "runtime.gopark" &&
		slices.ContainsFunc(harmlessWaits, func(prefix string) bool { return strings.HasPrefix(stack[caller], prefix) })
}
