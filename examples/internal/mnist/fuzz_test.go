package mnist

import (
	"bytes"
	"encoding/binary"
	"testing"
)

// An IDX file is refused, or gives the bytes after its header, which are as many as that says.
func FuzzIDX(f *testing.F) {
	f.Add([]byte{0, 0, 8, 2, 0, 0, 0, 2, 0, 0, 0, 3, 1, 2, 3, 4, 5, 6})
	f.Add([]byte{0, 0, 8, 2, 255, 255, 255, 255, 0, 0, 0, 3})
	f.Fuzz(func(t *testing.T, file []byte) {
		data, err := readIDX(bytes.NewReader(file), []uint32{3})
		if err == nil && (!bytes.Equal(data, file[12:]) || len(data) != 3*int(binary.BigEndian.Uint32(file[4:]))) {
			t.Fatalf("%v gives %v", file, data)
		}
	})
}
