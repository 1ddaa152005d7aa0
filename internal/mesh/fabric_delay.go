package mesh

import "time"

// Delay makes what one worker sends to another from now on take d to arrive. Messages overlap on the way, as on a long link.
func (f *Fabric) Delay(from, to uint64, d time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.delays[direction{from, to}] = d
}

// DelayAll is Delay for every link, those of later workers included. It replaces all earlier delays.
func (f *Fabric) DelayAll(d time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	clear(f.delays)
	f.usualDelay = d
}

// dueTime returns when something that is sent now arrives, or the zero time for at once. The caller holds mu.
func (f *Fabric) dueTime(d direction) time.Time {
	delay, own := f.delays[d]
	if !own {
		delay = f.usualDelay
	}
	if delay <= 0 {
		return time.Time{}
	}
	return time.Now().Add(delay)
}

// travel waits until t is due, and reports false if the wire was emptied meanwhile.
func (f *Fabric) travel(w *wire, t transit, emptied int) bool {
	if t.due.IsZero() {
		return true
	}
	timer := time.NewTimer(time.Until(t.due))
	defer timer.Stop()
	for {
		f.mu.Lock()
		dropped := w.emptied != emptied
		f.mu.Unlock()
		if dropped {
			return false
		}
		select {
		case <-timer.C:
			return true
		case <-w.disturbed:
		}
	}
}

// Quiet reports whether no link is cut and no chunk is on its way.
func (f *Fabric) Quiet() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for id, w := range f.wires {
		if id.path == BulkPath && w.idle != nil {
			return false
		}
	}
	for cut := range f.cuts {
		if f.workers[cut.from] != nil && f.workers[cut.to] != nil {
			return false
		}
	}
	return true
}
