package tensor

import (
	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/internal/raw"
)

// allocate returns size zero bytes, aligned for every element type.
func allocate(size int) []byte {
	return raw.Bytes(bulk.Make[uint64]((size + 7) / 8))[:size:size]
}

func alignedCopy(b []byte) []byte {
	c := allocate(len(b))
	bulk.Copy(c, b)
	return c
}
