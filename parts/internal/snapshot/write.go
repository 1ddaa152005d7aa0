package snapshot

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/rondo-go/rondo/internal/bulk"
)

const (
	magic   = "RONDOPRT"
	version = 1
	// headerIndex stands for the header in a checksum, where a part has its number.
	headerIndex = -1
	maxHeader   = 1 << 20
	maxPart     = 1 << 40
	sumSize     = 4
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A Problem is what a file and a program must agree on.
type Problem struct {
	Name  string `json:"name"`
	Parts int    `json:"parts"`
	// The layouts of the program's three types.
	State   string `json:"state"`
	Message string `json:"message"`
	Total   string `json:"total"`
}

// A Header describes the commit in a file.
type Header struct {
	Problem
	Step  int    `json:"step"`
	Value []byte `json:"value"` // The total of that step.
}

// WriteHeader begins a file. WritePart must follow for each part, in order.
func WriteHeader(w io.Writer, h Header) error {
	if err := checkByteOrder(); err != nil {
		return err
	}
	text, err := json.Marshal(h)
	if err != nil {
		return err
	}
	if len(text) > maxHeader {
		return fmt.Errorf("its header would have %d bytes, and may have %d: use types with fewer fields", len(text), maxHeader)
	}
	if _, err := w.Write(binary.LittleEndian.AppendUint32([]byte(magic), version)); err != nil {
		return err
	}
	return WritePart(w, headerIndex, text)
}

// WritePart writes one section of a file: its length, its bytes and their checksum.
func WritePart(w io.Writer, part int, data []byte) error {
	if uint64(len(data)) > maxPart {
		return fmt.Errorf("part %d has over 1 TiB: use more parts", part)
	}
	length := binary.LittleEndian.AppendUint64(nil, uint64(len(data)))
	sum := binary.LittleEndian.AppendUint32(nil, checksum(part, data))
	for _, piece := range [][]byte{length, data, sum} {
		if _, err := w.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

// checksum covers the section's number too, so that sections cannot change places unnoticed.
func checksum(part int, data []byte) uint32 {
	sum := crc32.Checksum(binary.LittleEndian.AppendUint64(nil, uint64(part)), castagnoli)
	bulk.Each(len(data), func(start, end int) { sum = crc32.Update(sum, castagnoli, data[start:end]) })
	return sum
}

func checkByteOrder() error {
	if binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		return errors.New("files of parts need a little-endian processor")
	}
	return nil
}
