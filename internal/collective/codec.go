package collective

import (
	"cmp"
	"encoding"
	"encoding/gob"
	"fmt"
	"reflect"

	"google.golang.org/protobuf/proto"

	"github.com/rondo-go/rondo/internal/bulk"
)

// boxed lets gob carry a nil map, slice or pointer.
type boxed[V any] struct{ Value V }

// protoType returns nil unless V is a protobuf message.
func protoType[V any]() proto.Message {
	var zero V
	message, _ := any(zero).(proto.Message)
	return message
}

func encodeValues[V any](values []V) ([]byte, error) {
	var buf bulk.Buffer
	encoder := gob.NewEncoder(&buf)
	for _, value := range values {
		var err error
		if protoType[V]() == nil {
			err = encoder.Encode(&boxed[V]{value})
		} else {
			var data []byte
			if data, err = proto.Marshal(any(value).(proto.Message)); err == nil {
				err = encoder.Encode(data)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("encoding a value: %w", err)
		}
	}
	return buf, nil
}

func decodeValues[V any](encoded []byte, count int) ([]V, error) {
	decoder, values := gob.NewDecoder(bulk.Reader(encoded)), make([]V, count)
	for i := range values {
		var err error
		if values[i], err = decodeValue[V](decoder); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func decodeValue[V any](decoder *gob.Decoder) (V, error) {
	var box boxed[V]
	kind := protoType[V]()
	if kind == nil {
		err := decoder.Decode(&box)
		return box.Value, err
	}
	var data []byte
	if err := decoder.Decode(&data); err != nil {
		return box.Value, err
	}
	message := kind.ProtoReflect().Type().New().Interface()
	return message.(V), proto.Unmarshal(data, message)
}

// checkTravels refuses a type of which gob would silently drop a part. The
// result would then depend on where the shards were cut.
func checkTravels[V any]() error {
	if protoType[V]() != nil {
		return nil
	}
	t := reflect.TypeFor[V]()
	if losesZero(t) {
		return fmt.Errorf("%v cannot be sent, since a pointer to zero would arrive as nil: use the value itself, or a pointer to a struct", t)
	}
	if field := droppedField(t, map[reflect.Type]bool{}); field != "" {
		return fmt.Errorf("field %s cannot be sent: export it as plain data, with pointers only to structs, or give its type MarshalBinary and UnmarshalBinary", field)
	}
	return nil
}

// droppedField names a field within t that gob may ignore, if there is one.
func droppedField(t reflect.Type, seen map[reflect.Type]bool) string {
	if seen[t] || encodesItself(t) {
		return ""
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Map:
		return cmp.Or(droppedField(t.Key(), seen), droppedField(t.Elem(), seen))
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return droppedField(t.Elem(), seen)
	case reflect.Struct:
		for f := range t.Fields() {
			if kind := f.Type.Kind(); !f.IsExported() && f.Name != "_" || kind == reflect.Func || kind == reflect.Chan || losesZero(f.Type) {
				return fmt.Sprintf("%s of %v", f.Name, t)
			}
			if field := droppedField(f.Type, seen); field != "" {
				return field
			}
		}
	}
	return ""
}

// losesZero reports whether t is a pointer that gob leaves out of a struct when
// it points to a zero value.
func losesZero(t reflect.Type) bool {
	return t.Kind() == reflect.Pointer && t.Elem().Kind() != reflect.Struct && t.Elem().Kind() != reflect.Array && !encodesItself(t.Elem())
}

func encodesItself(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(reflect.TypeFor[gob.GobEncoder]()) || p.Implements(reflect.TypeFor[encoding.BinaryMarshaler]())
}
