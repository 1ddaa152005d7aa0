package reducers

import (
	"sync"
	"time"
)

// opPatience is how long one application of an op may take before it counts as blocked.
const opPatience = 500 * time.Millisecond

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
	blocked := time.AfterFunc(opPatience, func() { q.next(job.op) })
	job.apply(func() {
		if blocked.Stop() {
			q.next(job.op)
		}
	})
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
