package processes_test

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/tests/internal/scale"
	"github.com/rondo-go/rondo/tests/internal/tally"
)

func needsLong(t *testing.T) {
	if !*scale.Long {
		t.Skip("needs -long")
	}
}

// It logs how long the others take to go on, with default settings.
func TestProcessRecoveryTimes(t *testing.T) {
	needsLong(t)
	for _, transport := range jobs.Transports() {
		for _, fault := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
			var times []time.Duration
			for victim := range 4 {
				members := tally.Admitted(procs.StartJob(t, 4, tally.Worker.With("-longest", "16384"), "RONDO_TRANSPORT="+transport).Workers...)
				tally.GoOn(t, members)
				rest, began := slices.Delete(slices.Clone(members), victim, victim+1), time.Now()
				members[victim].Signal(fault)
				tally.GoOn(t, rest, members[victim])
				times = append(times, time.Since(began).Round(time.Millisecond))
				members[victim].Kill()
				tally.Finish(t, rest)
			}
			t.Logf("%s, %v, ranks 0 to 3: %v", transport, fault, times)
		}
	}
}

func TestProcessesThatSaturateTheCoresAreNotEvicted(t *testing.T) {
	needsLong(t)
	members := tally.Admitted(procs.StartJob(t, 8, tally.Worker.With("-garbage")).Workers...)
	for began := time.Now(); time.Since(began) < time.Minute; {
		tally.GoOn(t, members)
	}
	t.Log(tally.Finish(t, members), "steps")
}

// The replica never yields its only thread, and the others say who keeps them.
func TestProcessThatComputesBetweenCallsIsNotEvicted(t *testing.T) {
	needsLong(t)
	t.Parallel()
	members := tally.Admitted(procs.StartJob(t, 3, gentle, "GOMAXPROCS=1").Workers...)
	members[1].Compute(time.Minute)
	t.Log(members[0].Await(`WARN .*wait.*`)[0])
	tally.GoOn(t, members)
	tally.Finish(t, members)
}

func TestProcessesSuspendedTogetherResume(t *testing.T) {
	needsLong(t)
	t.Parallel()
	members := tally.Admitted(procs.StartJob(t, 4, gentle).Workers...)
	for _, m := range members {
		m.Stop()
	}
	time.Sleep(15 * time.Second) // Three failure timeouts.
	for _, m := range members {
		m.Continue()
	}
	tally.GoOn(t, members)
	tally.Finish(t, members)
}

// When it wakes, it can prove that all the others are gone.
func TestProcessThatWakesAfterTheJobDoesNotCarryOn(t *testing.T) {
	t.Parallel()
	members := tally.Admitted(procs.StartJob(t, 3, gentle).Workers...)
	tally.GoOn(t, members)
	members[0].Stop()
	tally.GoOn(t, members[1:], members[0])
	tally.Finish(t, members[1:])
	members[0].Continue()
	members[0].IsOut(t, members[1:])
}

// Far more workers than cores answer late, and must not take that for silence.
func TestProcessesThatCrowdAHostGetPastAFreezeAndAKill(t *testing.T) {
	needsLong(t)
	members := tally.Admitted(procs.StartJob(t, 64, gentle).Workers...)
	tally.GoOn(t, members)
	for _, fault := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		victim, began := members[0], time.Now()
		members = members[1:]
		victim.Signal(fault)
		tally.GoOn(t, members, victim)
		t.Logf("%v: %v", fault, time.Since(began).Round(time.Millisecond))
		victim.Kill()
	}
	tally.Finish(t, members)
}
