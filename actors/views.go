package actors

import (
	"slices"
	"sync"

	pb "github.com/rondo-go/rondo/messages"
)

// views publishes a worker's decisions to the packages above it.
type views struct {
	mu       sync.Mutex
	latest   *pb.Decision
	watchers []*func(*pb.Decision)
}

// WatchViews calls f with the decision of the present view, if there is one, and then with each later one until stop.
// The worker waits for f, so it must not block. A call that f leads to is made after the replicas have had the decision.
func (w *Worker) WatchViews(f func(*pb.Decision)) (stop func()) {
	v := &w.views
	v.mu.Lock()
	defer v.mu.Unlock()
	v.watchers = append(v.watchers, &f)
	if v.latest != nil {
		f(v.latest)
	}
	return func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.watchers = slices.DeleteFunc(v.watchers, func(other *func(*pb.Decision)) bool { return other == &f })
	}
}

func (v *views) publish(d *pb.Decision) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.latest = d
	for _, f := range v.watchers {
		(*f)(d)
	}
}
