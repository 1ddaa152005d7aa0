package function

import (
	"fmt"

	pb "github.com/rondo-go/rondo/messages"
	"github.com/rondo-go/rondo/tensor"
)

// Kind is the sort of value that an attribute has. The zero Kind is that of the
// zero Value.
type Kind uint8

// The kinds of attribute. A later release may add more.
const (
	KindType Kind = iota + 1
	KindInt
	KindFloat
	KindString
	KindBool
)

var kindNames = [...]string{"nothing", "type", "int", "float", "string", "bool"}

// String returns the kind's name in lower case.
func (k Kind) String() string {
	if k > KindBool {
		k = 0
	}
	return kindNames[k]
}

// Attrs gives attributes their values, by name.
type Attrs map[string]Value

// A Value is the value of an attribute. Values can be compared with ==. Each
// accessor but String returns zero unless the value is of its kind.
type Value struct {
	kind    Kind
	dtype   tensor.DType
	flag    bool
	integer int64
	float   float64
	text    string
}

// Type returns a Value that holds an element type.
func Type(t tensor.DType) Value { return Value{kind: KindType, dtype: t} }

// Int returns a Value that holds an integer.
func Int(n int64) Value { return Value{kind: KindInt, integer: n} }

// Float returns a Value that holds a floating-point number.
func Float(x float64) Value { return Value{kind: KindFloat, float: x} }

// String returns a Value that holds a string, of up to 64 KiB.
func String(s string) Value { return Value{kind: KindString, text: s} }

// Bool returns a Value that holds a truth value.
func Bool(b bool) Value { return Value{kind: KindBool, flag: b} }

// Kind returns the sort of value that v holds.
func (v Value) Kind() Kind { return v.kind }

// Type returns the element type that v holds.
func (v Value) Type() tensor.DType { return v.dtype }

// Int returns the integer that v holds.
func (v Value) Int() int64 { return v.integer }

// Float returns the floating-point number that v holds.
func (v Value) Float() float64 { return v.float }

// Bool returns the truth value that v holds.
func (v Value) Bool() bool { return v.flag }

// String returns the string that v holds. It formats a value of another kind as
// fmt would, and the zero Value as "".
func (v Value) String() string {
	switch v.kind {
	case KindType:
		return v.dtype.String()
	case KindInt:
		return fmt.Sprint(v.integer)
	case KindFloat:
		return fmt.Sprint(v.float)
	case KindBool:
		return fmt.Sprint(v.flag)
	}
	return v.text
}

func (v Value) encode() *pb.FunctionAttr {
	attr := &pb.FunctionAttr{}
	switch v.kind {
	case KindType:
		attr.Value = &pb.FunctionAttr_Type{Type: uint32(v.dtype)}
	case KindInt:
		attr.Value = &pb.FunctionAttr_Int{Int: v.integer}
	case KindFloat:
		attr.Value = &pb.FunctionAttr_Float{Float: v.float}
	case KindString:
		attr.Value = &pb.FunctionAttr_Text{Text: []byte(v.text)}
	case KindBool:
		attr.Value = &pb.FunctionAttr_Flag{Flag: v.flag}
	}
	return attr
}

func decodeValue(attr *pb.FunctionAttr) Value {
	switch held := attr.GetValue().(type) {
	case *pb.FunctionAttr_Type:
		return Type(tensor.DType(held.Type))
	case *pb.FunctionAttr_Int:
		return Int(held.Int)
	case *pb.FunctionAttr_Float:
		return Float(held.Float)
	case *pb.FunctionAttr_Text:
		return String(string(held.Text))
	case *pb.FunctionAttr_Flag:
		return Bool(held.Flag)
	}
	return Value{}
}
