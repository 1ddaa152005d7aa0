package vector

import (
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/internal/pool"
	"github.com/rondo-go/rondo/tensor"
)

// These methods are for a vector whose stored and wire types differ.

func (v *Vector) scaled() bool { return v.Wire == tensor.TypeInt8 }

// wireBytes returns how much so many stored bytes take on the wire.
func (v *Vector) wireBytes(stored int) int {
	if v.scaled() {
		return kernel.ScaledSize(stored)
	}
	return stored / v.Stored.Size() * v.Wire.Size()
}

// storedBytes is the inverse of wireBytes.
func (v *Vector) storedBytes(wire int) int {
	if v.scaled() {
		return kernel.PlainSize(wire)
	}
	return wire / v.Wire.Size() * v.Stored.Size()
}

// encode divides a block of an input, and converts it to the wire type.
func (v *Vector) encode(wire, stored []byte, p *pool.Pool) {
	switch {
	case v.scaled():
		kernel.Quantize(wire, stored)
		if v.Divisor > 1 {
			kernel.DivideScaled(wire, v.Divisor)
		}
	case v.Divisor > 1:
		divided := p.Get(len(stored))
		kernel.Divide(v.Stored, divided, stored, v.Divisor)
		convert(wire, v.Wire, divided, v.Stored)
		p.Put(divided)
	default:
		convert(wire, v.Wire, stored, v.Stored)
	}
}

// decode converts a block of an output to the stored type.
func (v *Vector) decode(stored, wire []byte) {
	if v.scaled() {
		kernel.Dequantize(stored, wire)
	} else {
		convert(stored, v.Stored, wire, v.Wire)
	}
}

func convert(dst []byte, to tensor.DType, src []byte, from tensor.DType) {
	if to == tensor.TypeFloat32 {
		kernel.Widen(from, dst, src)
	} else {
		kernel.Narrow(to, dst, src)
	}
}
