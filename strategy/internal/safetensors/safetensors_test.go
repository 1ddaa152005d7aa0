package safetensors

import (
	"bytes"
	"encoding/binary"
	"maps"
	"reflect"
	"strings"
	"testing"

	"github.com/rondo-go/rondo/tensor"
)

func file(header, data string) []byte {
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header+data...)
}

func read(data []byte) (File, error) { return Read(bytes.NewReader(data), int64(len(data))) }

func TestReadRefusesHeadersThatLie(t *testing.T) {
	for header, want := range map[string]string{
		`{"a":{"dtype":"U8","shape":[2],"data_offsets":[0,2]},"b":{"dtype":"U8","shape":[1],"data_offsets":[1,2]}}`: "does not start",
		`{"a":{"dtype":"U8","shape":[1],"data_offsets":[1,2]}}`:                                                     "does not start",
		`{"a":{"dtype":"U8","shape":[1],"data_offsets":[0,1]}}`:                                                     "follow its last",
		`{"a":{"dtype":"U8","shape":[1099511627776],"data_offsets":[0,1099511627776]}}`:                             "truncated",
		`{"a":{"dtype":"U8","shape":[4294967296,4294967296],"data_offsets":[0,2]}}`:                                 "corrupt",
		`{"a":{"dtype":"U8","shape":[-2],"data_offsets":[0,2]}}`:                                                    "corrupt",
		`{"a":{"dtype":"BOOL","shape":[2],"data_offsets":[0,2]}}`:                                                   "not 0 or 1",
		`{"a":null}`: "does not start",
		`[]`:         "its header",
	} {
		if _, err := read(file(header, "\x01\x02")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", header, err, want)
		}
	}
}

func TestReadKeepsTensorsOfOtherTypesApart(t *testing.T) {
	f, err := read(file(`{"a":{"dtype":"F8_E5M2","shape":[2],"data_offsets":[0,2]}}`, "\x01\x02"))
	want := map[string]Raw{"a": {"F8_E5M2", []int{2}, []byte{1, 2}}}
	if err != nil || len(f.Tensors) > 0 || !reflect.DeepEqual(f.Foreign, want) {
		t.Errorf("got %v: %v", f, err)
	}
}

// Whatever Read accepts comes back the same through Encode.
func FuzzRead(f *testing.F) {
	f.Add(file(`{}`, ""))
	f.Add(file(`{"__metadata__":{"k":"v"},"b":{"dtype":"U8","shape":[],"data_offsets":[0,1]},`+
		`"e":{"dtype":"F64","shape":[0,3],"data_offsets":[1,1]},"a":{"dtype":"I16","shape":[1],"data_offsets":[1,3]}}  `, "abc"))
	f.Fuzz(func(t *testing.T, data []byte) {
		first, err := read(data)
		if err != nil {
			return
		}
		parts, err := Encode(first)
		if err != nil {
			t.Fatal(err)
		}
		second, err := read(bytes.Join(parts, nil))
		if err != nil || !maps.Equal(first.Metadata, second.Metadata) || !maps.EqualFunc(first.Tensors, second.Tensors, tensor.Tensor.Equal) {
			t.Fatalf("%v became %v: %v", first, second, err)
		}
	})
}
