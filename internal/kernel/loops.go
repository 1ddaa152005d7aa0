package kernel

import "github.com/rondo-go/rondo/tensor"

// loops returns the plain Go suite, which specifies the others.
//
// Each operation spells out its own loop: one shared loop would pay for an
// indirect call on every element. Each reslices its operands, so that the
// compiler drops the bounds checks.
func loops() *suite {
	return &suite{
		name: "go",
		binary: [numTypes][numOps]Func{
			tensor.TypeBool:     {And: and, Or: or, Xor: xor},
			tensor.TypeInt8:     integerLoops[int8](),
			tensor.TypeInt16:    integerLoops[int16](),
			tensor.TypeInt32:    integerLoops[int32](),
			tensor.TypeInt64:    integerLoops[int64](),
			tensor.TypeUint8:    integerLoops[uint8](),
			tensor.TypeUint16:   integerLoops[uint16](),
			tensor.TypeUint32:   integerLoops[uint32](),
			tensor.TypeUint64:   integerLoops[uint64](),
			tensor.TypeFloat16:  halfLoops(tensor.Float16.Float32, tensor.ToFloat16),
			tensor.TypeBFloat16: halfLoops(tensor.BFloat16.Float32, tensor.ToBFloat16),
			tensor.TypeFloat32:  floatLoops[float32](),
			tensor.TypeFloat64:  floatLoops[float64](),
		},
		widen:  [numTypes]convertFunc{tensor.TypeFloat16: widenFloat16, tensor.TypeBFloat16: widenBFloat16},
		narrow: [numTypes]convertFunc{tensor.TypeFloat16: narrowFloat16, tensor.TypeBFloat16: narrowBFloat16},
		divide: [numTypes]divideFunc{tensor.TypeFloat32: divide[float32], tensor.TypeFloat64: divide[float64]},
		stream: func(dst, src []byte) { copy(dst, src) },

		quantize:   quantize,
		dequantize: dequantize,
		sumScaled:  sumScaled,
	}
}

// operands views the arguments of a [Func] as elements.
func operands[T tensor.Element](dst, a, b []byte) (d, x, y []T) {
	checkLengths(len(a) == len(dst) && len(b) == len(dst))
	return Slice[T](dst), source[T](a), source[T](b)
}
