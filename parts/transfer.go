package parts

import (
	"encoding/binary"
	"slices"

	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/parts/internal/snapshot"
)

// batchSize is the size from which an entry takes no further part. It bounds the memory that a transfer needs, and is large
// enough that the cost of a round does not count.
const batchSize = 1 << 20

// everyone stands for all ranks as the destination of a relay.
const everyone = -1

// An encoder appends the bytes of a part to a buffer.
type encoder func(buf []byte, part int) []byte

// appendCopy adds a part to an entry: its number, its length and its bytes.
func appendCopy(entry []byte, part int, encode encoder) []byte {
	entry = binary.LittleEndian.AppendUint64(entry, uint64(part))
	lengthAt := len(entry)
	entry = binary.LittleEndian.AppendUint64(entry, 0)
	start := len(entry)
	entry = encode(entry, part)
	binary.LittleEndian.PutUint64(entry[lengthAt:], uint64(len(entry)-start))
	return entry
}

// eachCopy gives take the parts that a rank sent in the last round.
func (s *store) eachCopy(rank int, take func(part int, data []byte) error) error {
	for r := snapshot.NewReader(s.x.body(rank)); r.More(); {
		part := r.Index(len(s.copies))
		data := r.Bytes()
		if r.Failed() {
			return s.x.fault(malformed("copy of a part"))
		}
		if err := take(part, data); err != nil {
			return err
		}
	}
	return nil
}

// ship sends each rank the parts in its queue, while all other members do the same. Those that arrive go into table.
// A round's note says whether its sender has more.
func (s *store) ship(p phase, queues [][]int, encode encoder, table [][]byte) error {
	keep := func(part int, data []byte) error {
		table[part] = bulk.Append(table[part][:0], data)
		return nil
	}
	for more := true; more; {
		s.x.open()
		waiting := 0
		for rank := range queues {
			for len(queues[rank]) > 0 && len(s.x.out[rank]) < batchSize {
				part := queues[rank][0]
				s.x.out[rank] = appendCopy(s.x.out[rank], part, encode)
				queues[rank] = queues[rank][1:]
			}
			waiting += len(queues[rank])
		}
		if err := s.x.send(p, waiting); err != nil {
			return err
		}
		more = false
		for rank := range queues {
			more = more || s.x.note(rank) > 0
			if err := s.eachCopy(rank, keep); err != nil {
				return err
			}
		}
	}
	return nil
}

// A hop is the way of one part in a relay, by rank.
type hop struct{ from, to int }

// entry is the rank in whose entry the sender puts the part. One for everyone goes in the first, which then stands for all.
func (h hop) entry() int { return max(h.to, 0) }

func swap(buffers [][]byte, a, b int) { buffers[a], buffers[b] = buffers[b], buffers[a] }

// A relay moves parts in the order of their numbers, a batch at a time, so that no member need hold them all.
type relay struct {
	phase phase
	hop   func(part int) hop
	read  func(part int) ([]byte, error)    // Runs on the sender.
	take  func(part int, data []byte) error // Runs on the receiver, and must not keep data.
}

// relay moves the parts from next on. A round has one sender, whose note says which part comes next.
func (s *store) relay(r relay, next int) error {
	for next < len(s.copies) {
		way := r.hop(next)
		// The two large buffers follow the batches from rank to rank. Otherwise each rank's entry would grow to that size.
		swap(s.x.in, s.lastHop.from, way.from)
		swap(s.x.out, s.lastHop.entry(), way.entry())
		s.lastHop = way
		s.x.open()
		entries := s.x.out
		end := 0
		if way.from == s.x.rank {
			var err error
			if end, err = s.fillBatch(r, next); err != nil {
				return s.x.fault(err)
			}
			if way.to == everyone {
				entries = slices.Repeat(s.x.out[:1], len(s.x.out))
			}
		}
		if err := s.x.sendEntries(r.phase, end, entries); err != nil {
			return err
		}
		if end = s.x.note(way.from); end <= next {
			return s.x.fault(malformed("batch of parts"))
		}
		if err := s.eachCopy(way.from, r.take); err != nil {
			return err
		}
		next = end
	}
	return nil
}

// fillBatch adds the parts from first on that go the same way, and returns the number after the last.
func (s *store) fillBatch(r relay, first int) (end int, err error) {
	way := r.hop(first)
	entry := &s.x.out[way.entry()]
	for end = first; end < len(s.copies) && r.hop(end) == way && len(*entry) < batchSize; end++ {
		data, err := r.read(end)
		if err != nil {
			return 0, err
		}
		*entry = appendCopy(*entry, end, func(buf []byte, _ int) []byte { return bulk.Append(buf, data) })
	}
	return end, nil
}

// relayCommit sends the last commit from its owners to one rank, or to everyone.
func (s *store) relayCommit(p phase, first, to int, take func(part int, data []byte) error) error {
	return s.relay(relay{
		phase: p,
		hop:   func(part int) hop { return hop{from: s.plan.Owners[part], to: to} },
		read:  func(part int) ([]byte, error) { return s.copies[part], nil },
		take:  take,
	}, first)
}
