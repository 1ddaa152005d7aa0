// Package prototest makes seeds for the fuzz targets that take protobuf messages. A fuzzer is slow to find a nested
// field by itself, and seeds that are made from the descriptors also cover every field that is added later.
package prototest

import (
	"math/rand/v2"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Encode returns the bytes of a message.
func Encode(t testing.TB, m proto.Message) []byte {
	t.Helper()
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(m)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Arbitrary fills most fields of m and returns it. Its numbers are small, since those are the likeliest to mean something.
func Arbitrary[M proto.Message](m M, seed uint64) M {
	filler{rand.New(rand.NewPCG(seed, 0))}.fill(m.ProtoReflect())
	return m
}

type filler struct{ rng *rand.Rand }

func (f filler) fill(m protoreflect.Message) {
	fields := m.Descriptor().Fields()
	// The order varies because the last member of a oneof wins.
	for _, i := range f.rng.Perm(fields.Len()) {
		switch field := fields.Get(i); {
		case f.rng.IntN(10) == 0 || field.IsMap():
		case field.IsList():
			list := m.Mutable(field).List()
			for range f.rng.IntN(4) {
				list.Append(f.value(list.NewElement()))
			}
		default:
			m.Set(field, f.value(m.NewField(field)))
		}
	}
}

func (f filler) value(like protoreflect.Value) protoreflect.Value {
	n := f.rng.Uint64N(4)
	switch v := like.Interface().(type) {
	case protoreflect.Message:
		f.fill(v)
	case bool:
		return protoreflect.ValueOfBool(n%2 == 0)
	case uint64:
		return protoreflect.ValueOfUint64(n)
	case uint32:
		return protoreflect.ValueOfUint32(uint32(n))
	case int64:
		return protoreflect.ValueOfInt64(int64(n) - 1)
	case int32:
		return protoreflect.ValueOfInt32(int32(n) - 1)
	case protoreflect.EnumNumber:
		return protoreflect.ValueOfEnum(protoreflect.EnumNumber(n))
	case string:
		return protoreflect.ValueOfString([]string{"", "a", "b", "\x1b[2J\r"}[n])
	case []byte:
		return protoreflect.ValueOfBytes([]byte{byte(n)})
	}
	return like
}
