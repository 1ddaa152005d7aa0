package kernel

import "github.com/rondo-go/rondo/tensor"

// SavingFunc is a [Func] that also copies what dst held to old, so that the
// caller can undo it. old is as long as dst, is aligned like a destination, and
// overlaps nothing. It is written as by [Stream], which suits a large copy that
// is seldom read.
type SavingFunc func(dst, a, b, old []byte)

// Saving is like [Binary], for a kernel that saves its destination. Vector sums
// of float32 and float64 do both in one pass. The others take a piece at a time,
// so they too fetch dst from memory only once.
func Saving(op Op, t tensor.DType) SavingFunc {
	if Binary(op, t) == nil {
		return nil
	}
	return activeSaving[t][op]
}

// activeSaving is made once, so that [Saving] allocates nothing.
var activeSaving = func() (all [numTypes][numOps]SavingFunc) {
	for t := range numTypes {
		for op := range numOps {
			all[t][op] = active.saving(op, t)
		}
	}
	return all
}()

// savedPiece is small enough to stay in a core's own cache between its copy and its reduction.
const savedPiece = 64 << 10

func (s *suite) saving(op Op, t tensor.DType) SavingFunc {
	inPieces := s.savingInPieces(s.binary[t][op])
	onLines := s.savingSum[t]
	if op != Sum || onLines == nil {
		return inPieces
	}
	return func(dst, a, b, old []byte) {
		checkLengths(len(a) == len(dst) && len(b) == len(dst) && len(old) == len(dst))
		head := beforeLine(old)
		tail := head + (len(old)-head)&^(line-1)
		inPieces(dst[:head], a[:head], b[:head], old[:head])
		onLines(dst[head:tail], a[head:tail], b[head:tail], old[head:tail])
		inPieces(dst[tail:], a[tail:], b[tail:], old[tail:])
	}
}

func (s *suite) savingInPieces(combine Func) SavingFunc {
	return func(dst, a, b, old []byte) {
		checkLengths(len(a) == len(dst) && len(b) == len(dst) && len(old) == len(dst))
		for start := 0; start < len(dst); start += savedPiece {
			end := min(start+savedPiece, len(dst))
			s.stream(old[start:end], dst[start:end])
			combine(dst[start:end], a[start:end], b[start:end])
		}
	}
}
