package kernel

import (
	"math/rand/v2"
	"testing"
)

// Every suite makes of any compressed payload what the Go loops do, and writes nothing around its result.
func FuzzScaled(f *testing.F) {
	for _, values := range scaledInputs(rand.NewPCG(3, 3), recordCodes+9) {
		f.Add(reference.quantized(values), Bytes(values))
	}
	f.Fuzz(func(t *testing.T, a, b []byte) {
		size := min(len(a), len(b))
		if tail := size % RecordSize; tail <= peakSize {
			size -= tail // A reducer refuses a payload of the wrong length before any kernel sees it.
		}
		values := make([]float32, len(b)/4)
		copy(Bytes(values), b)
		forEachSuite(t, func(t *testing.T, s *suite) {
			checkScaledSum(t, s, a[:size], b[:size])
			checkScaledConversions(t, s, values)
		})
	})
}
