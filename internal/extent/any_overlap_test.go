package extent

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/rondo-go/rondo/internal/property"
)

func TestAnyOverlapFindsExactlyTheBuffersThatShareAByte(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		// Each byte counts the buffers that have it.
		memory := make([]byte, 40)
		var buffers [][]byte
		want := false
		for range rapid.IntRange(0, 6).Draw(t, "buffers") {
			buffer := memory[rapid.IntRange(0, 30).Draw(t, "start"):][:rapid.IntRange(0, 10).Draw(t, "length")]
			for i := range buffer {
				buffer[i]++
				want = want || buffer[i] > 1
			}
			buffers = append(buffers, buffer)
		}
		if got := AnyOverlap(OfEach(buffers)); got != want {
			t.Fatalf("got %t for bytes that are used %v times", got, memory)
		}
	})
}
