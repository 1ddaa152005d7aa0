package safetensors

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// Encode returns the parts of a file that holds f's tensors and metadata, in
// order. They share the tensors' memory. The names must be valid, and the same
// contents give the same bytes.
func Encode(f File) ([][]byte, error) {
	if err := checkByteOrder(); err != nil {
		return nil, err
	}
	// With the widest types first, every tensor is aligned.
	names := slices.SortedFunc(maps.Keys(f.Tensors), func(a, b string) int {
		return cmp.Or(cmp.Compare(f.Tensors[b].DType().Size(), f.Tensors[a].DType().Size()), cmp.Compare(a, b))
	})
	header, err := encodeHeader(f, names)
	if err != nil {
		return nil, err
	}
	parts := [][]byte{binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header}
	for _, name := range names {
		data, err := f.Tensors[name].Bytes()
		if err != nil {
			return nil, err
		}
		parts = append(parts, data)
	}
	return parts, nil
}

func encodeHeader(f File, names []string) ([]byte, error) {
	// Marshal cannot fail on strings and integers.
	fields := map[string]json.RawMessage{}
	if len(f.Metadata) > 0 {
		fields[metadataKey], _ = json.Marshal(f.Metadata)
	}
	var start int64
	for _, name := range names {
		t := f.Tensors[name]
		end := start + int64(t.Len()*t.DType().Size())
		fields[name], _ = json.Marshal(entry{TypeName(t.DType()), append([]int{}, t.Shape()...), []int64{start, end}})
		start = end
	}
	header, _ := json.Marshal(fields)
	header = append(header, bytes.Repeat([]byte{' '}, -len(header)&(lengthSize-1))...)
	if len(header) > maxHeader {
		return nil, fmt.Errorf("its header would have %d bytes, and the format allows %d: use fewer or shorter names", len(header), maxHeader)
	}
	return header, nil
}
