// Package vector presents a caller's buffer to the executor one block at a
// time, while the block is in cache: it saves what a call overwrites, joins
// fused buffers, converts between precisions and divides for a mean.
package vector

import (
	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/internal/pool"
	"github.com/rondo-go/rondo/tensor"
)

// Vector is one input or output of a schedule. Offsets and sizes in its
// methods count bytes of the wire type. Blocks are opened in ascending order.
type Vector struct {
	// Data is the caller's memory, unless Fused is set.
	Data []byte
	// Fused is the caller's memory in several pieces.
	Fused *Fused
	// Stored is the type in the caller's memory and Wire the one that the
	// schedule works in. If they differ, one is float32. The other is half as
	// wide, or is a Wire of int8, which stands for the scaled format of package
	// kernel. Its blocks begin at whole records.
	Stored, Wire tensor.DType
	// Saves keeps a copy of each block for Restore. An output may then share an
	// input's memory.
	Saves bool
	// KeepsCopy keeps the memory of that copy for the next call, in place of giving it back to the pool.
	KeepsCopy bool
	// Divisor, if above 1, divides an input as it is narrowed, or an output
	// of float32 or float64 on the wire before it is converted back.
	Divisor int

	copy  []byte
	saved int
}

func (v *Vector) storedSize() int {
	if v.Fused != nil {
		return v.Fused.size()
	}
	return len(v.Data)
}

// Size is the vector's length.
func (v *Vector) Size() int {
	if v.Stored == v.Wire {
		return v.storedSize()
	}
	return v.wireBytes(v.storedSize())
}

// WriteOnly reports whether an output is not read, before or after it is filled.
func (v *Vector) WriteOnly() bool {
	return !v.Saves && v.Fused == nil && v.Stored == v.Wire && v.Divisor <= 1
}

// locate turns a block's place on the wire into its place in memory.
func (v *Vector) locate(offset, size int) (int, int) {
	if v.Stored == v.Wire {
		return offset, size
	}
	return v.storedBytes(offset), v.storedBytes(size)
}

// From these sizes on, a copy that only Restore will read is written past the
// cache. An input that is also the output leaves more room there.
const (
	minStreamedInput  = 8 << 20
	minStreamedOutput = 2 << 20
)

// Reserve returns the place of a block's copy, which the caller fills before any Restore. The offsets count stored bytes.
func (v *Vector) Reserve(offset, size int, p *pool.Pool) []byte {
	if v.copy == nil {
		v.copy = p.Get(v.storedSize())
	}
	v.saved = offset + size
	return v.copy[offset : offset+size]
}

func (v *Vector) save(offset, size int, streams bool, p *pool.Pool) []byte {
	block := v.Reserve(offset, size, p)
	if streams && v.Fused == nil {
		kernel.Stream(block, v.Data[offset:][:size])
	} else {
		v.load(block, offset)
	}
	return block
}

func (v *Vector) load(dst []byte, offset int) {
	if v.Fused != nil {
		v.Fused.each(dst, offset, func(flat, piece []byte) { copy(flat, piece) })
	} else {
		copy(dst, v.Data[offset:])
	}
}

func (v *Vector) store(src []byte, offset int) {
	if v.Fused != nil {
		v.Fused.each(src, offset, func(flat, piece []byte) { bulk.Copy(piece, flat) })
	} else {
		bulk.Copy(v.Data[offset:], src)
	}
}

// Block is an open block of a vector.
type Block struct {
	Bytes  []byte
	Pooled bool // Bytes is a staging buffer, to go back to the pool
}

// OpenInput returns a block to read. One that is saved is read from the copy,
// unless the schedule runs in place. A fused input must save.
func (v *Vector) OpenInput(offset, size int, inPlace bool, p *pool.Pool) Block {
	at, n := v.locate(offset, size)
	var stored []byte
	original := !v.Saves || inPlace && v.Fused == nil
	if v.Saves {
		stored = v.save(at, n, original && len(v.Data) >= minStreamedInput, p)
	}
	if original {
		stored = v.Data[at : at+n]
	}
	if v.Stored == v.Wire {
		return Block{Bytes: stored}
	}
	block := Block{p.Get(size), true}
	v.encode(block.Bytes, stored, p)
	return block
}

// OpenOutput returns a block to fill, and then to pass to Finish.
func (v *Vector) OpenOutput(offset, size int, p *pool.Pool) Block {
	at, n := v.locate(offset, size)
	if v.Saves {
		v.save(at, n, len(v.Data) >= minStreamedOutput, p)
	}
	switch {
	case v.Stored != v.Wire:
	case v.Fused == nil:
		return Block{Bytes: v.Data[at : at+n]}
	default:
		if piece := v.Fused.within(at, n); piece != nil {
			return Block{Bytes: piece}
		}
	}
	return Block{p.Get(size), true}
}

// Finish brings a filled block into the caller's memory.
func (v *Vector) Finish(offset int, block Block, p *pool.Pool) {
	if v.Divisor > 1 {
		kernel.Divide(v.Wire, block.Bytes, block.Bytes, v.Divisor)
	}
	if !block.Pooled {
		return
	}
	at, n := v.locate(offset, len(block.Bytes))
	switch {
	case v.Stored == v.Wire:
		v.store(block.Bytes, at)
	case v.Fused == nil:
		v.decode(v.Data[at:at+n], block.Bytes)
	default:
		converted := p.Get(n)
		v.decode(converted, block.Bytes)
		v.store(converted, at)
		p.Put(converted)
	}
}

// Restore puts back every block that was saved, and releases the copy.
func (v *Vector) Restore(p *pool.Pool) {
	v.store(v.copy[:v.saved], 0)
	v.Release(p)
}

// Release drops the saved blocks.
func (v *Vector) Release(p *pool.Pool) {
	v.saved = 0
	if !v.KeepsCopy {
		p.Put(v.copy)
		v.copy = nil
	}
}

// AppendStored appends the caller's memory to buf.
func (v *Vector) AppendStored(buf []byte) []byte {
	if v.Fused == nil {
		return append(buf, v.Data...)
	}
	for _, piece := range v.Fused.pieces {
		buf = append(buf, piece...)
	}
	return buf
}

// SetStored overwrites the caller's memory.
func (v *Vector) SetStored(data []byte) { v.store(data[:min(len(data), v.storedSize())], 0) }
