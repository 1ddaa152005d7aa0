package topology

// message is symbolic data in flight.
type message struct {
	lo      int // the first part
	values  []value
	relayed bool // it was sent from slots
	past    past
	next    *message
}

// inbox holds a rank's waiting messages, in one queue per sender. No queue is
// empty. Inspected schedules number their messages in order at both ends, so
// the oldest is always the one that is wanted.
type inbox map[int]queue

type queue struct{ oldest, newest *message }

func (in inbox) put(from int, m *message) {
	q, ok := in[from]
	if ok {
		q.newest.next = m
	} else {
		q.oldest = m
	}
	in[from] = queue{q.oldest, m}
}

// take removes and returns the oldest message from a rank, or nil.
func (in inbox) take(from int) *message {
	q := in[from]
	if q.oldest == q.newest {
		delete(in, from)
	} else {
		in[from] = queue{q.oldest.next, q.newest}
	}
	return q.oldest
}
