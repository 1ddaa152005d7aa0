package snapshot

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/rondo-go/rondo/internal/bulk"
)

// A File is a saved commit that is being read. It never allocates more than the file has left.
type File struct {
	Header
	source io.Reader
	closer io.Closer
	left   int64
	next   int
	buf    []byte
}

// Open reads the header of the file at path.
func Open(path string) (*File, error) {
	// Opening a pipe would block.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	var f *File
	info, err := source.Stat()
	if err == nil {
		f, err = Read(bufio.NewReader(source), info.Size())
	}
	if err != nil {
		_ = source.Close()
		return nil, err
	}
	f.closer = source
	return f, nil
}

// Read is Open for a source that has size bytes.
func Read(source io.Reader, size int64) (*File, error) {
	if err := checkByteOrder(); err != nil {
		return nil, err
	}
	f := &File{source: source, left: size}
	var start [len(magic) + 4]byte
	if err := f.fill(start[:]); err != nil || string(start[:len(magic)]) != magic {
		return nil, errors.New("it is not a file of parts")
	}
	if v := binary.LittleEndian.Uint32(start[len(magic):]); v != version {
		return nil, fmt.Errorf("it has version %d, and this Rondo reads only version %d", v, version)
	}
	text, err := f.section(headerIndex, maxHeader)
	if err == nil {
		err = json.Unmarshal(text, &f.Header)
	}
	if err != nil {
		return nil, fmt.Errorf("its header is damaged: %w", err)
	}
	if f.Parts < 1 || f.Step < 0 || f.Step == math.MaxInt {
		return nil, fmt.Errorf("its header is damaged: it has %d parts at step %d", f.Parts, f.Step)
	}
	return f, nil
}

// Next returns the bytes of the next part, which are valid until it is called again.
func (f *File) Next() ([]byte, error) {
	data, err := f.section(f.next, maxPart)
	if err != nil {
		return nil, fmt.Errorf("part %d is damaged: %w", f.next, err)
	}
	if f.next++; f.next == f.Parts && f.left > 0 {
		return nil, fmt.Errorf("it has %d bytes after its last part", f.left)
	}
	return data, nil
}

// Close accepts nil.
func (f *File) Close() error {
	if f == nil || f.closer == nil {
		return nil
	}
	return f.closer.Close()
}

func (f *File) section(index int, limit uint64) ([]byte, error) {
	var number [numberSize]byte
	if err := f.fill(number[:]); err != nil {
		return nil, err
	}
	length := binary.LittleEndian.Uint64(number[:])
	switch limit = min(limit, math.MaxInt-sumSize); {
	case length > limit:
		return nil, fmt.Errorf("it claims %d bytes, and may have %d", length, limit)
	case int64(length)+sumSize > f.left:
		return nil, fmt.Errorf("the file is cut short, with %d of the next %d bytes", f.left, length+sumSize)
	}
	f.buf = bulk.Resize(f.buf, int(length)+sumSize)
	if err := f.fill(f.buf); err != nil {
		return nil, err
	}
	data := f.buf[:length]
	if binary.LittleEndian.Uint32(f.buf[length:]) != checksum(index, data) {
		return nil, errors.New("its checksum is wrong")
	}
	return data, nil
}

func (f *File) fill(buf []byte) error {
	if int64(len(buf)) > f.left {
		return errors.New("the file is cut short")
	}
	f.left -= int64(len(buf))
	_, err := io.ReadFull(f.source, buf)
	return err
}
