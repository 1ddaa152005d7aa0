package tensor

import (
	"fmt"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/messages"
)

// maxEncoded leaves room for a shape below protobuf's limit of 2 GiB.
const maxEncoded = math.MaxInt32 - 1024

// dataField is the number of the field that holds the elements. It is written and
// read here, because protobuf would copy it in one go and so stop the process.
const dataField = 4

// MarshalBinary encodes t as the protobuf message rondo.v1.Tensor, which holds
// less than 2 GiB. A constant is encoded as one value.
func (t Tensor) MarshalBinary() ([]byte, error) {
	if _, err := count(t.dtype, t.shape); err != nil {
		return nil, err
	}
	if len(t.data) > maxEncoded {
		return nil, fmt.Errorf("%w: %s does not fit in a protobuf message of 2 GiB; encode slices of it", ErrTooLarge, t.kind())
	}
	m := &messages.Tensor{Dtype: uint32(t.dtype), Constant: t.constant}
	for _, length := range t.shape {
		m.Shape = append(m.Shape, int64(length))
	}
	head, err := proto.Marshal(m)
	if err != nil || len(t.data) == 0 {
		return head, err
	}
	head = protowire.AppendTag(head, dataField, protowire.BytesType)
	head = protowire.AppendVarint(head, uint64(len(t.data)))
	return bulk.Join(head, t.data), nil
}

// UnmarshalBinary is the inverse of [Tensor.MarshalBinary]. The memory it takes
// depends on the length of data, never on the shape that data claims. It keeps
// no reference to data, and leaves t alone on an error.
func (t *Tensor) UnmarshalBinary(data []byte) error {
	var m messages.Tensor
	if err := unmarshal(data, &m); err != nil {
		return fmt.Errorf("tensor: not an encoded tensor: %w", err)
	}
	decoded, err := decode(&m)
	if err == nil {
		*t = decoded
	}
	return err
}

// unmarshal is [proto.Unmarshal], with the elements copied in pieces.
func unmarshal(data []byte, m *messages.Tensor) error {
	var others, elements []byte
	for len(data) > 0 {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			return protowire.ParseError(size)
		}
		if number == dataField && kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(data)
			elements, _ = protowire.ConsumeBytes(data[tagSize:])
		} else {
			others = append(others, data[:size]...)
		}
		data = data[size:]
	}
	err := proto.Unmarshal(others, m)
	m.Data = alignedCopy(elements)
	return err
}

func decode(m *messages.Tensor) (Tensor, error) {
	dtype := DType(m.Dtype)
	if uint32(dtype) != m.Dtype || !dtype.valid() {
		return Tensor{}, fmt.Errorf("tensor: the encoding has the unknown element type %d", m.Dtype)
	}
	shape := make([]int, len(m.Shape))
	for axis, length := range m.Shape {
		shape[axis] = int(length)
		if int64(shape[axis]) != length {
			return Tensor{}, fmt.Errorf("%w: an axis of length %d overflows an int", ErrTooLarge, length)
		}
	}
	if !m.Constant {
		return FromBytes(dtype, m.Data, shape...)
	}
	value, err := FromBytes(dtype, m.Data)
	if err != nil {
		return Tensor{}, err
	}
	return Fill(value, shape...)
}
