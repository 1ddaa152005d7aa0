package safetensors

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/tensor"
)

// Read reads a file of the given size. It allocates nothing for the data until
// the header has proved to describe exactly that size.
func Read(r io.Reader, size int64) (File, error) {
	if err := checkByteOrder(); err != nil {
		return File{}, err
	}
	header, err := readHeader(r, size)
	if err != nil {
		return File{}, err
	}
	entries, metadata, err := parseHeader(header)
	if err != nil {
		return File{}, fmt.Errorf("it is corrupt: its header: %w", err)
	}
	names := slices.SortedFunc(maps.Keys(entries), func(a, b string) int {
		return slices.Compare(entries[a].Offsets, entries[b].Offsets)
	})
	if err := checkLayout(entries, names, size-lengthSize-int64(len(header))); err != nil {
		return File{}, err
	}
	f := File{Tensors: map[string]tensor.Tensor{}, Metadata: metadata, Foreign: map[string]Raw{}}
	for _, name := range names {
		if err := f.readTensor(r, name, entries[name]); err != nil {
			return File{}, fmt.Errorf("tensor %.80q: %w", name, err)
		}
	}
	return f, nil
}

func readHeader(r io.Reader, size int64) ([]byte, error) {
	if size < lengthSize {
		return nil, fmt.Errorf("it is truncated: it has only %d bytes", size)
	}
	var length uint64
	if err := binary.Read(r, binary.LittleEndian, &length); err != nil {
		return nil, err
	}
	switch {
	case length > maxHeader:
		return nil, fmt.Errorf("it is corrupt, or not a safetensors file: it claims a header of %d bytes, and the limit is %d", length, maxHeader)
	case int64(length) > size-lengthSize:
		return nil, fmt.Errorf("it is truncated: it has %d bytes, and its header alone has %d", size, length)
	}
	header := make([]byte, length)
	_, err := io.ReadFull(r, header)
	return header, err
}

func parseHeader(header []byte) (entries map[string]entry, metadata map[string]string, err error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(header, &fields); err != nil {
		return nil, nil, err
	}
	entries = map[string]entry{}
	for name, field := range fields {
		var e entry
		if name == metadataKey {
			err = json.Unmarshal(field, &metadata)
		} else if err = json.Unmarshal(field, &e); err == nil {
			entries[name] = e
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%.80q: %w", name, err)
		}
	}
	return entries, metadata, nil
}

// checkLayout checks that the tensors, in order, fill the data with no gap or overlap.
func checkLayout(entries map[string]entry, names []string, size int64) error {
	var end int64
	for _, name := range names {
		offsets := entries[name].Offsets
		if len(offsets) != 2 || offsets[0] != end || offsets[1] < end {
			return fmt.Errorf("it is corrupt: tensor %.80q does not start at %d, where the one before ends", name, end)
		}
		end = offsets[1]
	}
	switch {
	case end > size:
		return fmt.Errorf("it is truncated: it has %d bytes of data, and its tensors need %d", size, end)
	case end < size:
		return fmt.Errorf("it is corrupt: %d bytes follow its last tensor", size-end)
	}
	return nil
}

// readTensor reads the data of an entry, which comes next in r, and adds it to f.
func (f File) readTensor(r io.Reader, name string, e entry) (err error) {
	data := bulk.Make[byte](int(e.Offsets[1] - e.Offsets[0]))
	if _, err := io.ReadFull(r, data); err != nil {
		return err
	}
	for dtype, typeName := range typeNames {
		if typeName != e.DType {
			continue
		}
		if f.Tensors[name], err = tensor.FromBytes(dtype, data, e.Shape...); err != nil {
			return fmt.Errorf("it is corrupt: %w", err)
		}
		return nil
	}
	f.Foreign[name] = Raw{e.DType, e.Shape, data}
	return nil
}
