package collective

import (
	"sync"
	"time"

	"github.com/rondo-go/rondo/internal/shardtree"
)

// A backlog is the shards that a member of a balanced call has yet to begin. The caller's goroutine takes them one by one,
// while another offers some to the group and brings back what the member is dealt.
type backlog struct {
	// idle holds a token if the caller has run out of shards, or has stopped, since the token was last taken.
	idle chan struct{}

	mu      sync.Mutex
	changed sync.Cond
	queue   shardtree.Queue
	final   bool  // No more shards will come.
	failure error // Why a shard could not be computed.
	stopped bool  // The caller's goroutine takes no more.

	began    time.Time     // When the shard under way was begun; zero if there is none.
	pace     time.Duration // The recent time for a shard; 0 if unknown.
	measured bool          // The pace is from this call.
}

func newBacklog(shards shardtree.Set, pace time.Duration) *backlog {
	b := &backlog{idle: make(chan struct{}, 1), queue: shardtree.QueueOf(shards), pace: pace}
	b.changed.L = &b.mu
	return b
}

// work computes shards until there will be no more, or one fails.
func (b *backlog) work(compute func(shard int) error) {
	defer b.stop() // compute may end the goroutine.
	for shard, ok := b.next(); ok; shard, ok = b.next() {
		b.finished(compute(shard))
	}
}

func (b *backlog) next() (shard int, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.queue) == 0 && !b.final && b.failure == nil {
		b.signalIdle()
		b.changed.Wait()
	}
	if len(b.queue) == 0 || b.failure != nil {
		return 0, false
	}
	b.began = time.Now()
	return b.queue.Pop(1)[0].Lo, true
}

func (b *backlog) finished(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	took := max(time.Since(b.began), 1)
	if !b.measured {
		b.pace = took
	}
	b.pace += (took - b.pace) / 4
	b.measured = true
	b.began = time.Time{}
	b.failure = err
}

func (b *backlog) stop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stopped = true
	b.signalIdle()
}

func (b *backlog) signalIdle() {
	select {
	case b.idle <- struct{}{}:
	default:
	}
}

// state returns why a shard failed, if one did, and whether the caller's goroutine ended in the middle of one.
func (b *backlog) state() (abandoned bool, failure error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.stopped && b.failure == nil, b.failure
}

// offer takes out the shards that the member would not get through in a span of time. It keeps the rest, so as to have work
// while the group decides.
func (b *backlog) offer(span time.Duration) (r report) {
	b.mu.Lock()
	defer b.mu.Unlock()
	r.pace = b.pace
	if !b.began.IsZero() {
		// A shard that is overdue is expected to take as long again.
		age := time.Since(b.began)
		r.busy = (b.pace - age).Abs()
		r.pace = max(b.pace, age)
	}
	r.unbegun = b.queue.Len()
	keep := 0
	if r.pace > 0 {
		keep = int(min(span/r.pace, time.Duration(r.unbegun)))
	}
	kept := b.queue.Pop(keep)
	r.offer = shardtree.SetOf(b.queue...)
	r.busy += time.Duration(keep) * r.pace
	b.queue = kept
	return r
}

// receive adds what the member was dealt.
func (b *backlog) receive(shards shardtree.Set) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.queue = append(b.queue, shardtree.QueueOf(shards)...)
	if len(b.queue) > 0 && !b.stopped {
		select {
		case <-b.idle:
		default:
		}
	}
	b.changed.Broadcast()
}

// close drops the shards that are left, if there are any, and lets work return.
func (b *backlog) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.final = true
	b.queue = nil
	b.changed.Broadcast()
}

// lastPace returns the pace for the next call to start from, once work has returned. That of a member that computed
// nothing shrinks, so that it is tried again some time.
func (b *backlog) lastPace() time.Duration {
	if b.measured {
		return b.pace
	}
	return b.pace - b.pace/8
}
