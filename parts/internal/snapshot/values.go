package snapshot

import (
	"encoding/binary"
	"math"

	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/internal/raw"
)

// numberSize is the size of a count or an index.
const numberSize = 8

// AppendValues appends the number of values, and then their memory.
func AppendValues[V any](buf []byte, values []V) []byte {
	return bulk.Append(binary.LittleEndian.AppendUint64(buf, uint64(len(values))), raw.Records(values))
}

// A Reader takes bytes apart. After the first read that does not fit, it has failed, and all reads give zero values.
type Reader struct {
	rest   []byte
	failed bool
}

// NewReader returns a reader of data.
func NewReader(data []byte) Reader { return Reader{rest: data} }

// More reports whether there is anything left to read.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Failed reports whether some read did not fit.
func (r *Reader) Failed() bool { return r.failed }

// Take returns the next n bytes, without copying them.
func (r *Reader) Take(n int) []byte {
	if n > len(r.rest) {
		*r = Reader{failed: true}
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

// Index reads a number that must be below limit.
func (r *Reader) Index(limit int) int {
	b := r.Take(numberSize)
	if r.failed || binary.LittleEndian.Uint64(b) >= uint64(limit) {
		*r = Reader{failed: true}
		return 0
	}
	return int(binary.LittleEndian.Uint64(b))
}

// Bytes reads what AppendValues wrote for bytes, without copying them.
func (r *Reader) Bytes() []byte { return r.Take(r.Index(len(r.rest))) }

// ReadValues reads what AppendValues wrote, into room if that is large enough. It allocates no more than the reader has left.
func ReadValues[V any](r *Reader, room []V) []V {
	size := Size[V]()
	limit := math.MaxInt
	if size > 0 {
		limit = len(r.rest)/size + 1
	}
	count := r.Index(limit)
	data := r.Take(count * size)
	if r.failed {
		return nil
	}
	values := bulk.Resize(room, count)
	bulk.Copy(raw.Records(values), data)
	return values
}
