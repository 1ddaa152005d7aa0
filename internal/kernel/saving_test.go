package kernel

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rondo-go/rondo/tensor"
)

func TestSavingCombinesAndKeepsWhatDstHeld(t *testing.T) {
	forEachSuite(t, func(t *testing.T, s *suite) {
		rng := rand.NewPCG(2, 2)
		for dt, op := range binaries() {
			a, b := edgePairs(dt)
			checkSaving(t, s, dt, op, a, b)
			for _, n := range []int{0, 1, 15, 16, 17, 100, savedPiece/dt.Size() + 21} {
				checkSaving(t, s, dt, op, random(rng, dt, n), random(rng, dt, n))
			}
		}
	})
}

func checkSaving(t *testing.T, s *suite, dt tensor.DType, op Op, a, b []byte) {
	t.Helper()
	f := s.saving(op, dt)
	want := make([]byte, len(a))
	reference.binary[dt][op](want, a, b)
	for _, off := range offsets {
		x, _ := guarded(a, off.a)
		y, _ := guarded(b, off.b)
		check := func(how string, before []byte, run func(dst, old []byte)) {
			t.Helper()
			what := fmt.Sprint(opNames[op], " ", how, " at ", off)
			checkWrites(t, what+", the saved copy", dt, off.a, make([]byte, len(a)), before, func(old []byte) {
				checkWrites(t, what, dt, off.dst, before, want, func(dst []byte) { run(dst, old) })
			})
		}
		check("apart", ordinary(len(a)), func(dst, old []byte) { f(dst, x, y, old) })
		check("into a", a, func(dst, old []byte) { f(dst, dst, y, old) })
		check("into b", b, func(dst, old []byte) { f(dst, x, dst, old) })
	}
}

func TestSavingHasTheKernelsOfBinary(t *testing.T) {
	for dt := range numTypes + 1 {
		for op := range numOps + 1 {
			if (Saving(op, dt) == nil) != (Binary(op, dt) == nil) {
				t.Errorf("op %d on %v has only one of them", op, dt)
			}
		}
	}
	dst := []float32{5}
	old := []float32{0}
	Saving(Prod, tensor.TypeFloat32)(Bytes(dst), Bytes(dst), Bytes([]float32{3}), Bytes(old))
	if dst[0] != 15 || old[0] != 5 {
		t.Errorf("5 × 3 gave %v and saved %v", dst, old)
	}
}

// BenchmarkSaving sums into a buffer block by block, and saves what it held. The
// other operand is either one block that stays in the cache, as a link's buffer
// does, or a whole buffer, as another replica's is.
func BenchmarkSaving(b *testing.B) {
	const block = 256 << 10
	sum := Binary(Sum, tensor.TypeFloat32)
	after := func(save convertFunc) SavingFunc {
		return func(dst, x, y, old []byte) {
			save(old, dst)
			sum(dst, x, y)
		}
	}
	ways := []struct {
		name string
		run  SavingFunc
	}{
		{"copy-first", after(func(old, dst []byte) { copy(old, dst) })},
		{"stream-first", after(Stream)},
		{"in-pieces", active.savingInPieces(sum)},
		{"saving", Saving(Sum, tensor.TypeFloat32)},
	}
	for _, size := range []int{4 << 20, 64 << 20} {
		dst := ordinary(size)
		old := slices.Clone(dst)
		for _, operand := range [][]byte{ordinary(block), ordinary(size)} {
			for _, way := range ways {
				b.Run(fmt.Sprintf("%dMiB/operand=%dKiB/%s", size>>20, len(operand)>>10, way.name), func(b *testing.B) {
					b.SetBytes(int64(size))
					for b.Loop() {
						for at := 0; at < size; at += block {
							way.run(dst[at:][:block], dst[at:][:block], operand[at%len(operand):][:block], old[at:][:block])
						}
					}
				})
			}
		}
	}
}
