package sim

import (
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"time"
)

const (
	timeout = 5 * time.Second
	beat    = timeout / 10
	// horizon is when the last fault may begin.
	horizon = 6 * timeout
	// deadline is when every worker must have ended.
	deadline = 60 * timeout
)

// world is one simulated run.
type world struct {
	setup
	seed  uint64
	rng   *rand.Rand
	trace io.Writer // nil unless replaying

	now    time.Duration
	queue  queue
	steps  int
	broken error // the first broken promise

	workers   []*worker // by ID - 1
	noTicks   bool
	unnoticed bool // gossip does not find the workers that start

	network
	rounds   map[roundKey]*round
	triggers []*trigger
	record
}

func newWorld(seed uint64, trace io.Writer) *world {
	return &world{
		seed: seed, rng: rand.New(rand.NewPCG(seed, 0)), trace: trace,
		rounds: map[roundKey]*round{}, record: newRecord(),
	}
}

// after schedules an event. One that belongs to a worker waits while that
// worker is frozen, and is dropped once it is down.
func (s *world) after(delay time.Duration, on *worker, run func()) {
	s.queue.push(event{at: s.now + delay, on: on, run: run})
}

// runUntil runs events until a time, the end of the job or a broken promise.
func (s *world) runUntil(limit time.Duration) {
	defer func() {
		if p := recover(); p != nil {
			s.fail("no panic", "%v\n%s", p, debug.Stack())
		}
	}()
	budget := 500_000 + 2000*s.founders*s.founders
	for s.broken == nil && len(s.queue.events) > 0 && s.queue.events[0].at <= limit {
		e := s.queue.pop()
		s.now = e.at
		switch {
		case e.on == nil:
			e.run()
		case e.on.down:
		case e.on.frozen > 0:
			e.on.backlog = append(e.on.backlog, e.run)
		default:
			e.run()
		}
		if s.steps++; s.steps > budget {
			s.fail("bounded", "%d events have not ended the job", budget)
		}
	}
}

// finish runs to the end, and returns the first broken promise.
func (s *world) finish() error {
	s.runUntil(deadline)
	for _, w := range s.workers {
		if !w.down {
			s.fail("progress", "%v still runs in epoch %d, long after the last fault", w, w.view.GetEpoch())
		}
	}
	s.checkSuccesses()
	return s.broken
}

func (s *world) fail(promise, format string, args ...any) {
	if s.broken == nil {
		s.broken = fmt.Errorf("%s: at %v, %s", promise, s.now, fmt.Sprintf(format, args...))
		s.log("BROKEN %v", s.broken)
	}
}

func (s *world) log(format string, args ...any) {
	if s.trace != nil {
		fmt.Fprintf(s.trace, "%11.6f %s\n", s.now.Seconds(), fmt.Sprintf(format, args...))
	}
}

func (s *world) chance(p float64) bool { return p > 0 && s.rng.Float64() < p }

func (s *world) upTo(d time.Duration) time.Duration { return time.Duration(s.rng.Int64N(int64(d) + 1)) }

// latency is the time of one hop, in a process or between two.
func (s *world) latency() time.Duration {
	if s.rng.Uint32()%16 == 0 {
		return s.upTo(5 * time.Millisecond)
	}
	return s.upTo(300 * time.Microsecond)
}

func pick[T any](s *world, choices ...T) T { return choices[s.rng.IntN(len(choices))] }

// mix hashes numbers, for choices on which all replicas must agree.
func mix(values ...uint64) uint64 {
	h := uint64(len(values))
	for _, v := range values {
		h = (h ^ v) * 0x9e3779b97f4a7c15
		h ^= h >> 29
		h *= 0xd6e8feb86659fd93
		h ^= h >> 32
	}
	return h
}

func digest(ids []uint32) uint64 {
	h := uint64(len(ids))
	for _, id := range ids {
		h = (h + uint64(id) + 1) * 0x9e3779b97f4a7c15
	}
	return h
}

type event struct {
	at  time.Duration
	on  *worker
	run func()
}

// queue is a binary heap of events, earliest first. container/heap would box
// each of them.
type queue struct{ events []event }

func (q *queue) push(e event) {
	q.events = append(q.events, e)
	i := len(q.events) - 1
	for ; i > 0 && e.at < q.events[(i-1)/2].at; i = (i - 1) / 2 {
		q.events[i] = q.events[(i-1)/2]
	}
	q.events[i] = e
}

func (q *queue) pop() event {
	n := len(q.events) - 1
	first, last, i := q.events[0], q.events[n], 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && q.events[child+1].at < q.events[child].at {
			child++
		}
		if last.at <= q.events[child].at {
			break
		}
		q.events[i], i = q.events[child], child
	}
	q.events[i], q.events = last, q.events[:n]
	return first
}
