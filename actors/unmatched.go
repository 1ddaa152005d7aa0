package actors

import (
	"cmp"
	"slices"
)

// unmatched holds the receives that have no sender yet, and those that wait behind one.
type unmatched struct {
	queues    map[uint64][]*Task // By channel, in the order of their serials. None is empty.
	serial    uint64             // That of the latest receive.
	reviewing bool               // A matchDue is on its way.
	listening bool               // The reducer has been told to listen for senders.
}

func bySerial(t *Task, serial uint64) int { return cmp.Compare(t.serial, serial) }

func (u *unmatched) add(t *Task) {
	if u.queues == nil {
		u.queues = map[uint64][]*Task{}
	}
	queue := u.queues[t.Channel]
	i, _ := slices.BinarySearchFunc(queue, t.serial, bySerial)
	u.queues[t.Channel] = slices.Insert(queue, i, t)
}

func (u *unmatched) remove(t *Task) {
	queue := u.queues[t.Channel]
	switch i, found := slices.BinarySearchFunc(queue, t.serial, bySerial); {
	case !found:
	case len(queue) == 1:
		delete(u.queues, t.Channel)
	case i == 0:
		queue[0] = nil
		u.queues[t.Channel] = queue[1:]
	default:
		u.queues[t.Channel] = slices.Delete(queue, i, i+1)
	}
}

// first returns nil if no receive waits on the channel.
func (u *unmatched) first(channel uint64) *Task {
	if queue := u.queues[channel]; len(queue) > 0 {
		return queue[0]
	}
	return nil
}
