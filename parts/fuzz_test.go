package parts

import (
	"bytes"
	"encoding/binary"
	"errors"
	"reflect"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/parts/internal/snapshot"
)

const fuzzedParts = 3

// afterRound returns the exchange of a member that has just had an entry with the given body from one other.
func afterRound(body []byte) *exchange {
	return &exchange{members: []rondo.ID{0}, in: [][]byte{append(make([]byte, headerSize), body...)}}
}

// What a joiner is handed is refused and leaves its record alone, or is of its own program and can be handed on.
func FuzzRecord(f *testing.F) {
	own := terms{Problem: snapshot.Problem{Name: "heat", Parts: 2}, Copies: 2}
	seed, err := (&record{Terms: own, Step: 5, Total: []byte{1}, Saved: -1, Holders: [][]rondo.ID{{0, 1}, {1, 0}}}).MarshalBinary()
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Add(bytes.Replace(seed, []byte("heat"), []byte("cold"), 1))
	f.Fuzz(func(t *testing.T, data []byte) {
		got := record{Terms: own}
		if err := got.UnmarshalBinary(data); err != nil {
			if !errors.Is(err, rondo.ErrMismatch) || !reflect.DeepEqual(got, record{Terms: own}) {
				t.Fatalf("the record is %+v after %v", got, err)
			}
			return
		}
		again := record{Terms: own}
		written, err := got.MarshalBinary()
		if err != nil || again.UnmarshalBinary(written) != nil || !reflect.DeepEqual(again, got) || got.Terms != own || len(got.Holders) != own.Parts {
			t.Fatalf("%+v is read back as %+v, %v", got, again, err)
		}
	})
}

// The messages of a step are refused, or are all delivered, between parts that exist and in the order of their senders.
func FuzzMail(f *testing.F) {
	message := func(from, to uint64, values ...int32) []byte {
		return snapshot.AppendValues(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, from), to), values)
	}
	f.Add(append(message(2, 1, 7, 8), message(0, 1)...), uint8(0))
	f.Add(append([]byte("total"), message(0, fuzzedParts, 1)...), uint8(5))
	f.Fuzz(func(t *testing.T, body []byte, skip uint8) {
		m := newMail[int32](afterRound(body), make([]int, fuzzedParts))
		if m.deliver([]int{0, 1, 2}, func(int) int { return int(skip) }) != nil {
			return
		}
		size := int(skip)
		for to, inbox := range m.inboxes {
			for i, got := range inbox {
				if got.From < 0 || got.From >= fuzzedParts || i > 0 && got.From < inbox[i-1].From {
					t.Fatalf("part %d has the inbox %v", to, inbox)
				}
				size += len(message(0, 0, got.Values...))
			}
		}
		if size != len(body) {
			t.Fatalf("%d bytes of %d were delivered", size, len(body))
		}
	})
}

// The copies in a round are refused, or are of parts that exist and make up the whole entry.
func FuzzCopies(f *testing.F) {
	encode := func(buf []byte, part int) []byte { return append(buf, "state"[:part]...) }
	f.Add(appendCopy(appendCopy(nil, 2, encode), 0, encode))
	f.Add(appendCopy(nil, fuzzedParts, encode))
	f.Fuzz(func(t *testing.T, body []byte) {
		s := &store{x: afterRound(body), copies: make([][]byte, fuzzedParts)}
		var again []byte
		err := s.eachCopy(0, func(part int, data []byte) error {
			s.copies[part] = data
			again = appendCopy(again, part, func(buf []byte, _ int) []byte { return append(buf, data...) })
			return nil
		})
		if !bytes.HasPrefix(body, again) || (err == nil) != (len(again) == len(body)) {
			t.Fatalf("%d bytes of %d were taken, with %v", len(again), len(body), err)
		}
	})
}
