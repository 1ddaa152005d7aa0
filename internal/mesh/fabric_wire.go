package mesh

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"
)

// wireID names one path from one worker to another.
type wireID struct {
	from uint64
	link
}

// wire delivers in order, on a goroutine that runs while it has a queue. It
// exists only that long, or until its drops are reported. The fabric's lock
// guards it.
type wire struct {
	queue  []transit
	queued int // bytes
	// emptied counts the times that the queue was dropped, so that a message
	// already taken from it is dropped too.
	emptied int
	// disturbed wakes the goroutine from a delay when that count goes up.
	disturbed chan struct{}
	// dropped: a cut has swallowed a message.
	dropped bool
	// idle is closed when the goroutine ends, and nil if there is none.
	idle chan struct{}
}

// transit is something on its way along a wire.
type transit struct {
	kind transitKind
	parcel
	size int
	due  time.Time // zero on a link with no delay
}

type transitKind uint8

const (
	carrying transitKind = iota
	probing
	// lost stands for messages that were too large, too many or not encodable.
	lost
)

func (f *Fabric) enqueue(from *attached, to link, t transit) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, known := f.workers[to.worker]; !known || from.closing || f.workers[from.self.Id] != from {
		return
	}
	id := wireID{from.self.Id, to}
	if f.wires[id] == nil {
		f.wires[id] = &wire{disturbed: make(chan struct{}, 1)}
	}
	w := f.wires[id]
	if f.swallows(id, w, t) {
		return
	}
	if t.kind == lost || w.queued+t.size+messageOverhead > MaxQueued {
		w.empty()
		t = transit{kind: lost}
	}
	t.due = f.dueTime(direction{id.from, id.worker})
	w.queue, w.queued = append(w.queue, t), w.queued+t.size+messageOverhead
	if w.idle == nil {
		w.idle = make(chan struct{})
		go f.run(from, id, w)
	}
}

// swallows reports whether a cut drops t, and remembers a dropped message.
func (f *Fabric) swallows(id wireID, w *wire, t transit) bool {
	cut := f.cuts[direction{id.from, id.worker}]
	w.dropped = w.dropped || cut && t.kind != probing
	return cut
}

func (f *Fabric) run(from *attached, id wireID, w *wire) {
	for {
		t, emptied, ok := f.next(id, w)
		if !ok {
			return
		}
		if !f.travel(w, t, emptied) {
			continue
		}
		if t.kind == carrying {
			t = f.inspect(from, id, t)
		}
		f.change(func(tell *news) {
			if w.emptied == emptied && !f.swallows(id, w, t) {
				f.arrive(tell, from, id.link, t)
			}
		})
	}
}

// next takes the head of the queue, or retires the goroutine.
func (f *Fabric) next(id wireID, w *wire) (t transit, emptied int, ok bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(w.queue) == 0 {
		close(w.idle)
		w.idle, w.queue = nil, nil
		if !w.dropped {
			delete(f.wires, id)
		}
		return transit{}, 0, false
	}
	t, w.queue[0] = w.queue[0], transit{}
	w.queue, w.queued = w.queue[1:], w.queued-t.size-messageOverhead
	return t, w.emptied, true
}

// inspect copies a message and shows it to the Intercept function. The copy is
// made after Send has returned, as remoting's is, so that the race detector
// catches a sender that reuses its buffer.
func (f *Fabric) inspect(from *attached, id wireID, t transit) transit {
	encoded, err := proto.Marshal(t.message)
	t.message = t.message.ProtoReflect().New().Interface()
	if err == nil {
		err = proto.Unmarshal(encoded, t.message)
	}
	if err != nil {
		warnUnsendable(from.logger, t.message, err)
		return transit{kind: lost}
	}
	f.mu.Lock()
	intercept := f.intercept
	f.mu.Unlock()
	if intercept != nil {
		intercept(id.from, id.worker, t.message)
	}
	return t
}

func (f *Fabric) arrive(tell *news, from *attached, to link, t transit) {
	receiver := f.workers[to.worker]
	if t.kind == lost || t.kind == carrying && receiver == nil {
		tell.broken(from, to)
	}
	if receiver == nil {
		tell.dead(from, to.worker)
	} else if t.kind == carrying {
		*tell = append(*tell, func() { receiver.system.Root.Send(receiver.system.NewLocalPID(t.name), t.message) })
	}
}

// empty drops what is in flight in one direction.
func (f *Fabric) empty(d direction) {
	for path := range pathCount {
		if w := f.wires[wireID{d.from, link{d.to, path}}]; w != nil {
			w.empty()
		}
	}
}

func (w *wire) empty() {
	w.queue, w.queued = nil, 0
	w.emptied++
	select {
	case w.disturbed <- struct{}{}:
	default:
	}
}

// awaitIdle waits for the goroutines that the chosen wires have now.
func (f *Fabric) awaitIdle(ctx context.Context, chosen func(wireID) bool) {
	var busy []chan struct{}
	f.mu.Lock()
	for id, w := range f.wires {
		if w.idle != nil && chosen(id) {
			busy = append(busy, w.idle)
		}
	}
	f.mu.Unlock()
	for _, idle := range busy {
		await(ctx, idle, fabricFlushLimit)
	}
}
