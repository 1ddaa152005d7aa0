package reducers

import (
	"sync"
	"time"
)

// One application of an op counts as blocked after so many ticks. They are counted so that a pause of the whole process,
// however long, is only one.
const (
	opTick     = 50 * time.Millisecond
	opPatience = 10
)

// An OpQueue has a worker apply each of the user's ops to one pair of operands at a time, so that an op may keep scratch
// memory of its own. One that blocks is not waited for, since it would hold up other calls. The zero value is ready, and it
// is safe for concurrent use.
type OpQueue struct {
	mu      sync.Mutex
	waiting map[*UserOp][]*application // An op has an entry for as long as it is being applied.
}

func (q *OpQueue) add(job *application) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if waiting, busy := q.waiting[job.op]; busy {
		q.waiting[job.op] = append(waiting, job)
		return
	}
	if q.waiting == nil {
		q.waiting = map[*UserOp][]*application{}
	}
	q.waiting[job.op] = nil
	go q.run(job)
}

func (q *OpQueue) run(job *application) {
	watch := &opWatch{over: func() { q.next(job.op) }}
	watch.start()
	job.apply(watch.stop)
}

// opWatch calls over once: when an application ends, or when patience with it does.
type opWatch struct {
	over func()

	mu    sync.Mutex
	timer *time.Timer // Nil once over has been called.
	ticks int
}

func (w *opWatch) start() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(opTick, w.tick)
}

func (w *opWatch) tick() {
	w.mu.Lock()
	w.ticks++
	patient := w.timer != nil && w.ticks < opPatience
	if patient {
		w.timer.Reset(opTick)
	}
	w.mu.Unlock()
	if !patient {
		w.stop()
	}
}

func (w *opWatch) stop() {
	w.mu.Lock()
	timer := w.timer
	w.timer = nil
	w.mu.Unlock()
	if timer != nil {
		timer.Stop()
		w.over()
	}
}

func (q *OpQueue) next(op *UserOp) {
	q.mu.Lock()
	defer q.mu.Unlock()
	waiting := q.waiting[op]
	for i, job := range waiting {
		waiting[i] = nil
		if !job.withdrawn.Load() {
			q.waiting[op] = waiting[i+1:]
			go q.run(job)
			return
		}
	}
	delete(q.waiting, op)
}
