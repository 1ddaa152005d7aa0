package link

import (
	"sync/atomic"
	"unsafe"
)

const (
	line        = 64 // a cache line; records start on one
	ringSize    = 2 << 20
	minLap      = 16 << 10 // the least that is used before starting over
	controlSize = 4096
	segmentSize = 2 * (controlSize + ringSize)

	// clearAhead is how far past a small record the writer clears marks in one go.
	clearAhead = 32 * line

	recordMark = 1
	wrapMark   = ^uint32(0)
)

// ring is one direction of a shared segment, with one writer and one reader.
//
// A record is one line that holds the header, followed by the payload unless that fits in the same line. The record's
// first word, its mark, is written last, and the word after the record is cleared before that. So the reader watches
// just the word at its own position, and a few bytes cost it no other cache miss. wrapMark there means that the record
// is at the start of the ring.
type ring struct {
	*control
	data []byte
	// Positions count bytes since the ring was made. Each end has its own copy.
	position uint64
	knownEnd uint64 // the writer's last sight of control.consumed, plus the ring's size
	cleared  uint64 // The writer has cleared the mark of every line from its position up to here.
	copier   copier
}

// record is the first line of a frame in a ring. Both ends are on one host, so they lay it out alike.
type record struct {
	mark                          uint32
	size                          uint32
	group, epoch, call, signature uint64
	from, to, slot, block         uint32
	inline                        [8]byte
}

// control is the shared state of a ring.
type control struct {
	consumed     atomic.Uint64
	writerDozing atomic.Bool // the writer waits for a wake-up when there is room
	_            [2 * line]byte
	readerDozing atomic.Bool
}

func newRing(segment []byte, index int) ring {
	half := segment[index*(controlSize+ringSize):][:controlSize+ringSize]
	return ring{control: (*control)(unsafe.Pointer(&half[0])), data: half[controlSize:], knownEnd: ringSize}
}

func (r *ring) at(position uint64) *record {
	return (*record)(unsafe.Pointer(&r.data[position%ringSize]))
}

func recordLength(payload int) uint64 {
	if payload <= len(record{}.inline) {
		return line
	}
	return uint64(line + (payload+line-1)&^(line-1))
}

// reserve returns where a record of the given payload would start, if it fits.
func (r *ring) reserve(payload int) (start uint64, fits bool) {
	start, length := r.position, recordLength(payload)
	offset := start % ringSize
	// Going back as soon as the reader allows keeps to memory that is in cache.
	if wrapped := start - offset + ringSize; offset+length > ringSize || offset >= max(minLap, 4*length) && r.free(wrapped, length) {
		start = wrapped
	}
	return start, r.free(start, length)
}

func (r *ring) free(start, length uint64) bool {
	if start+length+line > r.knownEnd {
		r.knownEnd = r.consumed.Load() + ringSize
	}
	return start+length+line <= r.knownEnd
}

func (r *ring) write(h *Header, payload []byte) bool {
	start, fits := r.reserve(len(payload))
	if !fits {
		return false
	}
	end := start + recordLength(len(payload))
	if end >= r.cleared {
		r.clearFrom(end, end-start == line)
	}
	rec := r.at(start)
	if len(payload) <= len(rec.inline) {
		copy(rec.inline[:], payload)
	} else {
		r.copier.copy(r.data[start%ringSize+line:], payload)
	}
	rec.size = uint32(len(payload))
	rec.group = h.Group
	rec.epoch = h.Epoch
	rec.call = h.Call
	rec.signature = h.Signature
	rec.from = h.From
	rec.to = h.To
	rec.slot = h.Slot
	rec.block = h.Block
	atomic.StoreUint32(&rec.mark, recordMark)
	if start != r.position {
		atomic.StoreUint32(&r.at(r.position).mark, wrapMark)
	}
	r.position = end
	return true
}

// clearFrom clears the mark at a position. Each clearing takes a line from the reader's cache, so when small records
// are likely to follow it clears many, whose misses overlap.
func (r *ring) clearFrom(position uint64, ahead bool) {
	r.cleared = position + line
	if ahead {
		r.cleared = min(position+clearAhead, r.knownEnd)
	}
	for ; position < r.cleared; position += line {
		r.at(position).mark = 0
	}
}

func (r *ring) empty() bool { return atomic.LoadUint32(&r.at(r.position).mark) == 0 }

// peek reads the next record of a ring that is not empty. The payload stays in the ring until release.
func (r *ring) peek(f *Frame) error {
	if atomic.LoadUint32(&r.at(r.position).mark) == wrapMark {
		r.position += ringSize - r.position%ringSize
	}
	rec := r.at(r.position)
	f.Group = rec.group
	f.Epoch = rec.epoch
	f.Call = rec.call
	f.Signature = rec.signature
	f.From = rec.from
	f.To = rec.to
	f.Slot = rec.slot
	f.Block = rec.block
	f.size = rec.size
	rest := r.data[r.position%ringSize+line:]
	switch size := int(f.size); {
	case atomic.LoadUint32(&rec.mark) != recordMark:
		return errMalformed
	case size <= len(rec.inline):
		f.Payload = rec.inline[:size:size]
	case size <= len(rest):
		f.Payload = rest[:size:size]
	default:
		return errMalformed
	}
	return f.checkSize()
}

func (r *ring) release(payload int) {
	r.position += recordLength(payload)
	r.consumed.Store(r.position)
}
