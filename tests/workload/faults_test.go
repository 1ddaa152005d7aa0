package workload

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"
)

// drawFaults returns every fault once, in a random order. None takes more than
// two workers of a job that has at least three, unless it counts them.
func (j *job) drawFaults() []func() {
	faults := []func(){
		j.kill, j.killMany, j.killJoiner, j.die, j.exit, j.fail, j.reset,
		j.both(j.kill, j.kill), j.both(j.die, j.kill), j.both(j.exit, j.kill), j.both(j.reset, j.kill),
		j.both(j.exit, j.reset), j.pauseDuring(j.dawdle), j.pauseDuring(j.kill),
		j.preempt, j.evict, j.both(j.preempt, j.kill), j.both(j.preempt, j.preempt), j.both(j.kill, j.evict),
	}
	if oneIn(j.rng, 5) { // It takes the whole failure timeout.
		faults = append(faults, j.freeze)
	}
	j.rng.Shuffle(len(faults), func(a, b int) { faults[a], faults[b] = faults[b], faults[a] })
	return faults
}

// dawdle moves the next fault to some other point of a step or of a recovery.
func (j *job) dawdle() { time.Sleep(time.Duration(j.rng.IntN(1<<j.rng.IntN(17))) * time.Microsecond) }

// both lets a second fault strike during the recovery from a first.
func (j *job) both(first, second func()) func() {
	return func() {
		first()
		j.dawdle()
		second()
	}
}

// victim takes a worker out of the healthy ones, the leader twice as often as any other.
func (j *job) victim() *member {
	i := max(0, j.rng.IntN(len(j.members)+1)-1)
	victim := j.members[i]
	j.members = slices.Delete(j.members, i, i+1)
	return victim
}

func (j *job) expect(outcome func()) { j.outcomes = append(j.outcomes, outcome) }

// expectKilled also catches a victim that had ended of a broken promise.
func (j *job) expectKilled(m *member) {
	j.totals.kills++
	j.expect(func() {
		if status := m.Wait(); status != -1 {
			j.t.Fatalf("process %d ended with status %d before it was killed", m.Pid, status)
		}
	})
}

func (j *job) kill() {
	m := j.victim()
	m.Signal(syscall.SIGKILL)
	j.expectKilled(m)
}

// killMany kills up to all but one at once.
func (j *job) killMany() {
	for range 2 + j.rng.IntN(len(j.members)-2) {
		j.kill()
	}
}

// killJoiner kills a worker that has found the job, and may be in it or not.
func (j *job) killJoiner() {
	m := j.startJoiner()
	m.Await(`^started$`)
	j.dawdle()
	m.Signal(syscall.SIGKILL)
	j.expectKilled(m)
}

// die has a worker kill itself in place of a call that others wait in.
func (j *job) die() {
	m := j.victim()
	m.Send(string(orderDie))
	j.expectKilled(m)
}

func (j *job) exit() {
	m := j.victim()
	m.Send(string(orderReturn))
	j.totals.exits++
	j.clean = append(j.clean, m.ids...)
	j.expect(func() { m.Succeeds() })
}

// preempt has a worker leave on cancel, wherever its replicas are.
func (j *job) preempt() {
	m := j.victim()
	m.Signal(syscall.SIGTERM)
	j.totals.preemptions++
	j.clean = append(j.clean, m.ids...)
	j.expect(func() { m.Succeeds() })
}

// evict has one worker evict another, which hangs or is healthy.
func (j *job) evict() {
	m := j.victim()
	if oneIn(j.rng, 2) {
		m.Send(string(orderHang))
		j.dawdle()
	}
	asker := j.members[j.rng.IntN(len(j.members))]
	asker.Send(string(orderEvict) + " " + strings.Trim(fmt.Sprint(m.ids), "[]"))
	asker.Await(`^evicted `)
	j.totals.evictions++
	j.expect(func() { m.Fails("evicted from the job", "called Evict") })
}

// fail has the replicas of a worker return an error, one after another.
func (j *job) fail() {
	m := j.victim()
	m.Send(string(orderFail))
	j.totals.failures++
	j.expect(func() {
		if m.Fails(errToldToFail.Error()); m.Wait() != 1 {
			j.t.Fatalf("process %d did not end of the error that it was told to return", m.Pid)
		}
	})
}

func (j *job) reset() {
	m := j.members[j.rng.IntN(len(j.members))]
	m.Send(string(orderReset))
	m.Await(`^reset [1-9]\d* connections$`)
	j.totals.resets++
}

// pauseDuring stops a worker, for much less than the failure timeout, while a fault strikes.
func (j *job) pauseDuring(fault func()) func() {
	return func() {
		m := j.members[j.rng.IntN(len(j.members))]
		m.Stop()
		j.dawdle()
		fault()
		time.Sleep(time.Duration(j.rng.IntN(300)) * time.Millisecond)
		m.Continue()
		j.totals.pauses++
	}
}

// freeze stops a worker until the others have gone on without it.
func (j *job) freeze() {
	m := j.victim()
	m.Stop()
	j.goOn()
	m.Continue()
	m.Await(`^error: .*rondo: (evicted|no quorum)`)
	m.Fails()
	j.totals.freezes++
}
