package bulk_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/internal/bulk/bulktest"
)

const piece = 256 << 10

func TestResultsAreThoseOfTheBuiltIns(t *testing.T) {
	lengths := []int{0, 1, piece - 1, piece, piece + 1, 3*piece + 7}
	noise := make([]byte, 2*slices.Max(lengths))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for _, m := range lengths {
		for _, n := range lengths {
			a := noise[:m:m]
			b := noise[len(noise)-n:]
			check := func(what string, got, want []byte) {
				if !bytes.Equal(got, want) {
					t.Errorf("%s is wrong for lengths %d and %d", what, m, n)
				}
			}
			both := slices.Concat(a, b)
			check("Append", bulk.Append(a, b), both)
			check("Append with room", bulk.Append(append(make([]byte, 0, m+n), a...), b), both)
			check("Join", bulk.Join(a, b), both)
			read, _ := io.ReadAll(bulk.Reader(both))
			check("Reader", read, both)

			got := bulk.Clone(a)
			want := slices.Clone(a)
			if bulk.Copy(got, b) != copy(want, b) {
				t.Errorf("Copy miscounts for lengths %d and %d", m, n)
			}
			check("Copy", got, want)
			check("the original of a clone", a, both[:m])
			if bulk.Equal(got, a) != bytes.Equal(got, a) || bulk.Equal(a, both) != (n == 0) {
				t.Errorf("Equal is wrong for lengths %d and %d", m, n)
			}
			bulk.Clear(got)
			check("Clear", got, make([]byte, m))
			if resized := bulk.Resize(got, n); len(resized) != n || 0 < n && n <= m && &resized[0] != &got[0] {
				t.Errorf("Resize from %d to %d gave %d elements, or new memory", m, n, len(resized))
			}
		}
	}
}

func TestOtherGoroutinesRunDuringAnOperation(t *testing.T) {
	dst := make([]byte, bulktest.Size)
	for name, transfer := range map[string]func(src []byte) []byte{
		"Copy":   func(src []byte) []byte { return dst[:bulk.Copy(dst, src)] },
		"Clone":  bulk.Clone[byte],
		"Append": func(src []byte) []byte { return bulk.Append(src, []byte{0})[:len(src)] },
		"Join":   func(src []byte) []byte { return bulk.Join(src) },
		"Reader": func(src []byte) []byte {
			n, _ := io.ReadFull(bulk.Reader(src), dst)
			return dst[:n]
		},
	} {
		t.Run(name, func(t *testing.T) { bulktest.Interruptible(t, transfer) })
	}
}
