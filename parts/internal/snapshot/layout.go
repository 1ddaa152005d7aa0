// Package snapshot turns parts into bytes, and keeps a commit in a file.
// docs/internals/parts.md describes the format.
//
// Values are stored as the bytes of their memory, so every type that is given to this package must first have passed [Layout].
package snapshot

import (
	"fmt"
	"reflect"
	"strings"
)

// Size returns the number of bytes in a V.
func Size[V any]() int { return int(reflect.TypeFor[V]().Size()) }

// Layout describes how a V lies in memory, without its names, as in "{int32@0,float64@8}16". It refuses a type whose bytes
// would mean nothing to another process.
func Layout[V any]() (string, error) {
	t := reflect.TypeFor[V]()
	layout, culprit := describe(t)
	if culprit != nil {
		return "", fmt.Errorf("the type %v cannot travel, since %v refers to other memory: use numbers and bools, or arrays and structs of them", t, culprit)
	}
	return layout, nil
}

func describe(t reflect.Type) (layout string, culprit reflect.Type) {
	switch t.Kind() {
	case reflect.Int, reflect.Uint:
		return fmt.Sprintf("%v%d", t.Kind(), t.Bits()), nil
	case reflect.Bool, reflect.Float32, reflect.Float64, reflect.Complex64, reflect.Complex128,
		reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return t.Kind().String(), nil
	case reflect.Array:
		layout, culprit = describe(t.Elem())
		return fmt.Sprintf("[%d]%s", t.Len(), layout), culprit
	case reflect.Struct:
		var fields []string
		for field := range t.Fields() {
			if layout, culprit = describe(field.Type); culprit != nil {
				return "", culprit
			}
			fields = append(fields, fmt.Sprintf("%s@%d", layout, field.Offset))
		}
		return fmt.Sprintf("{%s}%d", strings.Join(fields, ","), t.Size()), nil
	}
	return "", t
}
