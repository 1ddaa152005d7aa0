package snapshot

import (
	"bytes"
	"encoding/binary"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
)

const fixture = "../../../tests/partitioned/testdata/swarm-v1.parts"

// particle is the message of the program that wrote the fixture.
type particle struct {
	Hops int32
	Mass float64
}

func readFixture(t testing.TB) []byte {
	data, err := os.ReadFile(fixture)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func readAll(data []byte) (header Header, parts [][]byte, err error) {
	f, err := Read(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return header, nil, err
	}
	for range f.Parts {
		part, err := f.Next()
		if err != nil {
			return header, nil, err
		}
		parts = append(parts, slices.Clone(part))
	}
	return f.Header, parts, nil
}

func writeAll(t *testing.T, header Header, parts [][]byte) []byte {
	var file bytes.Buffer
	if err := WriteHeader(&file, header); err != nil {
		t.Fatal(err)
	}
	for index, part := range parts {
		if err := WritePart(&file, index, part); err != nil {
			t.Fatal(err)
		}
	}
	return file.Bytes()
}

func TestVersion1IsWrittenAsItWas(t *testing.T) {
	data := readFixture(t)
	header, parts, err := readAll(data)
	if err != nil {
		t.Fatal(err)
	}
	want := Problem{Name: "swarm", Parts: 13, State: "float64", Message: "{int32@0,float64@8}16", Total: "float64"}
	if header.Problem != want || header.Step != 5 || !bytes.Equal(writeAll(t, header, parts), data) {
		t.Errorf("the fixture has the header %+v, or is written differently", header)
	}
}

func TestEveryFlippedBitAndEveryCutIsRefused(t *testing.T) {
	data := readFixture(t)
	for at := range data {
		if _, _, err := readAll(data[:at]); err == nil {
			t.Fatalf("a file cut to %d bytes was read", at)
		}
		data[at] ^= 1 << (at % 8)
		if _, _, err := readAll(data); err == nil {
			t.Fatalf("a file with a flipped bit in byte %d was read", at)
		}
		data[at] ^= 1 << (at % 8)
	}
}

func TestOversizedClaimsAreRefusedBeforeAllocating(t *testing.T) {
	start := writeAll(t, Header{Problem: Problem{Parts: 1 << 30}}, nil)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, claim := range []uint64{1 << 20, 1 << 30, 1 << 40, 1 << 61, 1 << 63, 1<<64 - 1} {
		claimed := func(prefix []byte) []byte {
			return append(binary.LittleEndian.AppendUint64(slices.Clone(prefix), claim), make([]byte, 64)...)
		}
		_, _, inHeader := readAll(claimed(start[:len(magic)+4]))
		_, _, inFile := readAll(claimed(start))
		_, _, inState := ReadPart[float64, particle](claimed(nil), 1, nil)
		_, _, inMessage := ReadPart[float64, particle](claimed(make([]byte, 2*numberSize)), 1, nil)
		if errs := []error{inHeader, inFile, inState, inMessage}; slices.Contains(errs, nil) {
			t.Errorf("a length of %d gave %v", claim, errs)
		}
	}
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 512<<10 {
		t.Errorf("refusing them took %d bytes", used)
	}
}

func TestLayoutsIgnoreNamesAndRefusePointers(t *testing.T) {
	type cell struct {
		Alive bool
		At    [2]struct{ X, Y float32 }
	}
	if got, err := Layout[cell](); got != "{bool@0,[2]{float32@0,float32@4}8@4}20" {
		t.Errorf("got %q, %v", got, err)
	}
	_, pointer := Layout[[1]*int]()
	_, slice := Layout[struct{ X []byte }]()
	_, address := Layout[uintptr]()
	for _, err := range []error{pointer, slice, address} {
		if err == nil || !strings.Contains(err.Error(), "cannot travel") {
			t.Errorf("got %v", err)
		}
	}
}

// FuzzFile gives its input as a whole file, and also as a header with the right checksum, which a fuzzer would never find.
func FuzzFile(f *testing.F) {
	f.Add(readFixture(f))
	f.Add([]byte(`{"name":"x","parts":1,"step":3,"value":"AAAA"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		framed := bytes.NewBuffer(binary.LittleEndian.AppendUint32([]byte(magic), version))
		if WritePart(framed, headerIndex, data) != nil || WritePart(framed, 0, data) != nil {
			t.Fatal("cannot write to memory")
		}
		for _, file := range [][]byte{data, framed.Bytes()} {
			header, parts, err := readAll(file)
			if err != nil || len(file) > maxHeader/8 {
				continue
			}
			again, same, err := readAll(writeAll(t, header, parts))
			if err != nil || again.Problem != header.Problem || again.Step != header.Step || !slices.EqualFunc(parts, same, bytes.Equal) {
				t.Errorf("%+v was written and read as %+v: %v", header, again, err)
			}
		}
	})
}

func FuzzPart(f *testing.F) {
	header, parts, err := readAll(readFixture(f))
	if err != nil {
		f.Fatal(err)
	}
	for _, part := range parts {
		f.Add(part)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		state, inbox, err := ReadPart[float64, particle](data, header.Parts, nil)
		if err == nil && !bytes.Equal(AppendPart(nil, state, inbox), data) {
			t.Errorf("the state %v and the messages %v are written as other bytes", state, inbox)
		}
	})
}
