package link

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"unsafe"
)

func TestAFewBytesTravelInTheLineOfTheirHeader(t *testing.T) {
	if size := unsafe.Sizeof(record{}); size != line {
		t.Fatalf("a record has %d bytes", size)
	}
	for size, lines := range map[int]uint64{0: 1, 1: 1, 8: 1, 9: 2, line: 2, line + 1: 3} {
		segment := make([]byte, segmentSize)
		writer := newRing(segment, 0)
		reader := newRing(segment, 0)
		want := Header{1 << 60, 2 << 60, 3 << 60, 4 << 60, 5, 6, 7, 8, uint32(size)}
		var f Frame
		if !writer.write(&want, noise[:size]) || reader.peek(&f) != nil || f.Header != want || !bytes.Equal(f.Payload, noise[:size]) {
			t.Fatalf("%d bytes came as %+v", size, f)
		}
		if reader.release(size); writer.position != lines*line || reader.position != writer.position {
			t.Errorf("%d bytes took the writer to %d and the reader to %d", size, writer.position, reader.position)
		}
	}
}

// A payload of an earlier lap lies where later records begin, and here every word of it looks like a mark.
func TestAnOldPayloadIsNeverTakenForARecord(t *testing.T) {
	segment := make([]byte, segmentSize)
	writer := newRing(segment, 0)
	reader := newRing(segment, 0)
	marks := bytes.Repeat([]byte{0xff}, 2*clearAhead)
	rng := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		size := 8
		if rng.IntN(20) == 0 {
			size = rng.IntN(len(marks))
		}
		var f Frame
		if !writer.write(&Header{}, marks[:size]) || reader.empty() || reader.peek(&f) != nil || len(f.Payload) != size {
			t.Fatalf("%d bytes were not carried at %d", size, reader.position)
		}
		if reader.release(size); !reader.empty() {
			t.Fatalf("the ring has a record at %d, where none was written", reader.position)
		}
	}
}

// The writer follows on the reader's heels, a whole lap ahead.
func TestClearingAheadSparesRecordsThatAreUnread(t *testing.T) {
	segment := make([]byte, segmentSize)
	writer := newRing(segment, 0)
	reader := newRing(segment, 0)
	var written uint64
	for read := range uint64(3 * ringSize / line) {
		for writer.write(&Header{Call: written}, nil) {
			written++
		}
		var f Frame
		if reader.empty() || reader.peek(&f) != nil || f.Call != read {
			t.Fatalf("record %d of %d is gone", read, written)
		}
		reader.release(0)
	}
}
