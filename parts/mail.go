package parts

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/internal/collective"
	"github.com/rondo-go/rondo/parts/internal/snapshot"
)

// mail carries the messages of this member's parts. One for a part of the same member is copied once, by Send. The others
// travel in the step's round, each as its sender, its receiver and its values.
type mail[M any] struct {
	x      *exchange
	owners []int

	inboxes  [][]snapshot.Message[M] // By part: what this step reads.
	arriving [][]snapshot.Message[M] // By part: what the next step will.
	// The memory of those two. They change places at each step, so that a steady program allocates nothing.
	reading, writing arena[M]

	// What the running part has sent so far.
	slots     []int // By receiver: one more than its message's place in writing, or 0.
	receivers []int
	mistake   error
}

func newMail[M any](x *exchange, owners []int) *mail[M] {
	return &mail[M]{
		x: x, owners: owners, slots: make([]int, len(owners)),
		inboxes: make([][]snapshot.Message[M], len(owners)), arriving: make([][]snapshot.Message[M], len(owners)),
	}
}

func (m *mail[M]) add(to int, values []M) {
	if to < 0 || to >= len(m.slots) {
		m.mistake = collective.Invalid(fmt.Errorf("it sent to part %d, but parts run from 0 to %d", to, len(m.slots)-1))
		return
	}
	if m.slots[to] == 0 {
		m.slots[to] = 1 + m.writing.take()
		m.receivers = append(m.receivers, to)
	}
	buf := &m.writing.buffers[m.slots[to]-1]
	*buf = bulk.Append(*buf, values)
}

// post sends off what a part has added.
func (m *mail[M]) post(from int) error {
	for _, to := range m.receivers {
		values := m.writing.buffers[m.slots[to]-1]
		m.slots[to] = 0
		if m.owners[to] == m.x.rank {
			m.arrive(from, to, values)
			continue
		}
		entry := m.x.out[m.owners[to]]
		entry = binary.LittleEndian.AppendUint64(entry, uint64(from))
		entry = binary.LittleEndian.AppendUint64(entry, uint64(to))
		m.x.out[m.owners[to]] = snapshot.AppendValues(entry, values)
	}
	m.receivers = m.receivers[:0]
	return m.mistake
}

func (m *mail[M]) arrive(from, to int, values []M) {
	m.arriving[to] = append(m.arriving[to], snapshot.Message[M]{From: from, Values: slices.Clip(values)})
}

// deliver fills the inboxes after a round. skip says how many bytes come before the messages in a rank's entry.
func (m *mail[M]) deliver(own []int, skip func(rank int) int) error {
	for rank := range m.x.members {
		r := snapshot.NewReader(m.x.body(rank))
		for r.Take(skip(rank)); r.More(); {
			from := r.Index(len(m.owners))
			to := r.Index(len(m.owners))
			slot := m.writing.take()
			m.writing.buffers[slot] = snapshot.ReadValues(&r, m.writing.buffers[slot])
			m.arrive(from, to, m.writing.buffers[slot])
		}
		if r.Failed() {
			return malformed("message")
		}
	}
	m.inboxes, m.arriving = m.arriving, m.inboxes
	m.reading, m.writing = m.writing, m.reading
	m.writing.used = 0
	for _, part := range own {
		m.arriving[part] = m.arriving[part][:0]
		// The order of arrival depends on who owns the senders, which the result must not.
		slices.SortFunc(m.inboxes[part], func(a, b snapshot.Message[M]) int { return cmp.Compare(a.From, b.From) })
	}
	return nil
}

// arena hands out the buffers of one step's messages, in the same order at each use.
type arena[M any] struct {
	buffers [][]M
	used    int
}

// take returns the place of an empty buffer.
func (a *arena[M]) take() int {
	if a.used == len(a.buffers) {
		a.buffers = append(a.buffers, nil)
	}
	a.buffers[a.used] = a.buffers[a.used][:0]
	a.used++
	return a.used - 1
}
