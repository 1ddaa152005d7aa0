package link

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"
)

func TestARingKeepsOrderAndContentsAsItWraps(t *testing.T) {
	segment, rng := make([]byte, segmentSize), rand.New(rand.NewPCG(1, 2))
	writer, reader := newRing(segment, 1), newRing(segment, 1)
	noise := make([]byte, MaxPayload+256)
	for i := range noise {
		noise[i] = byte(rng.Uint32())
	}
	var queued [][]byte
	take := func() {
		var f Frame
		if reader.empty() {
			t.Fatalf("the ring is empty with %d frames unread", len(queued))
		}
		if err := reader.peek(&f); err != nil || !bytes.Equal(f.Payload, queued[0]) {
			t.Fatalf("got %d bytes and %v; want %d", len(f.Payload), err, len(queued[0]))
		}
		reader.release(len(f.Payload))
		queued = queued[1:]
	}
	for range 2000 {
		payload := noise[rng.IntN(256):][:min(rng.IntN(1<<rng.IntN(22)), MaxPayload)]
		for !writer.write(&Header{size: uint32(len(payload))}, payload) {
			if len(queued) == 0 {
				t.Fatalf("an empty ring refused %d bytes", len(payload))
			}
			take()
		}
		for queued = append(queued, payload); len(queued) > 0 && rng.IntN(3) == 0; {
			take()
		}
	}
	for len(queued) > 0 {
		take()
	}
	if !reader.empty() || reader.position < 10*ringSize {
		t.Fatalf("at %d, empty is %v", reader.position, reader.empty())
	}
}

// Whatever a peer writes to shared memory, the reader stays inside the ring.
func FuzzRing(f *testing.F) {
	for _, size := range []uint32{3, 200, MaxPayload + 1} {
		start := binary.NativeEndian.AppendUint32(binary.NativeEndian.AppendUint32(nil, recordMark), size)
		f.Add(start, uint16(1))
		f.Add(start, uint16(0))
	}
	f.Add([]byte{255, 255, 255, 255}, uint16(2))
	segment := make([]byte, segmentSize)
	f.Fuzz(func(t *testing.T, data []byte, linesFromEnd uint16) {
		r := newRing(segment, 0)
		r.position = (ringSize - uint64(linesFromEnd)*line) % ringSize
		written := r.data[r.position:][:copy(r.data[r.position:], data)]
		defer clear(written)
		var frame Frame
		for i := 0; i < 100 && !r.empty() && r.peek(&frame) == nil; i++ {
			if len(frame.Payload) > MaxPayload {
				t.Fatalf("a payload has %d bytes", len(frame.Payload))
			}
			r.release(len(frame.Payload))
		}
	})
}

func TestAPaceShrugsOffAnOutlierAndFollowsAChange(t *testing.T) {
	var c copier
	c.cached.add(1)
	c.streamed.add(1)
	if c.cached.add(1000); c.streams() {
		t.Fatal("one slow copy changed the way of copying")
	}
	for range 10 {
		c.cached.add(5)
	}
	if !c.streams() {
		t.Fatalf("it stays with the cache at %v against %v", c.cached, c.streamed)
	}
}

func TestAPaceForgetsAFirstCopyThatWasSlowedByPageFaults(t *testing.T) {
	var c copier
	c.cached.add(10)
	c.streamed.add(20)
	if c.streamed.add(1); !c.streams() {
		t.Fatalf("it stays with the cache at %v against %v", c.cached, c.streamed)
	}
}
