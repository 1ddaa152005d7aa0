package strategy

import (
	"context"
	"errors"
	"fmt"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/tensor"
)

// AllReduce combines each of the values with its like on every other replica,
// and returns new tensors. All of them have the same contributors.
//
// Under a built-in op, a value that is a constant on every replica travels and
// returns as one element. Otherwise constants are expanded.
func (r *Replica) AllReduce(ctx context.Context, op rondo.Op, values ...tensor.Tensor) ([]tensor.Tensor, error) {
	dense, kinds := make([]bool, len(values)), "AllReduce of"
	builtIn, _ := rondo.ParseOp(op.String())
	for i, value := range values {
		if value.DType() == 0 {
			return nil, errZeroTensor
		}
		dense[i] = !value.IsConstant() || op != builtIn
		kinds += " " + kindOf(value)
	}
	latest, err := rondo.AllReduce(ctx, r.Group(), dense, dense, rondo.Or, rondo.Named(kinds))
	if err != nil {
		return nil, err
	}
	results := make([]tensor.Tensor, len(values))
	for i := 0; i < len(values); i++ {
		contributors := len(latest.Contributors)
		if results[i], latest, err = r.allReduce(ctx, op, values[i], dense[i]); err != nil {
			return nil, err
		}
		if i > 0 && len(latest.Contributors) < contributors {
			i = -1 // The earlier results count a replica that this one does not.
		}
	}
	return results, nil
}

var errZeroTensor = errors.New("strategy: a value is the zero Tensor: give every replica one with a type and a shape")

func (r *Replica) allReduce(ctx context.Context, op rondo.Op, value tensor.Tensor, dense bool) (tensor.Tensor, rondo.Result, error) {
	sent := value.Stored()
	if dense {
		sent = value
	}
	src, err := sent.Bytes()
	if err != nil {
		return tensor.Tensor{}, rondo.Result{}, fmt.Errorf("strategy: all-reducing a constant with dense data or a user-defined op: %w", err)
	}
	dst := bulk.Make[byte](len(src))
	res, err := allReduceOf[value.DType()](ctx, r.Group(), dst, src, op)
	if err != nil {
		return tensor.Tensor{}, res, err
	}
	reduced, err := tensor.FromBytes(value.DType(), dst, sent.Shape()...)
	if err == nil && !dense {
		reduced, err = tensor.Fill(reduced, value.Shape()...)
	}
	return reduced, res, err
}

func (r *Replica) allReduceOne(ctx context.Context, op rondo.Op, value tensor.Tensor) (tensor.Tensor, error) {
	results, err := r.AllReduce(ctx, op, value)
	if err != nil {
		return tensor.Tensor{}, err
	}
	return results[0], nil
}

// allReduceOf has rondo.AllReduce for each type that a tensor can have.
var allReduceOf = map[tensor.DType]func(ctx context.Context, g *rondo.Group, dst, src []byte, op rondo.Op) (rondo.Result, error){
	tensor.TypeBool:     allReduceAs[bool],
	tensor.TypeInt8:     allReduceAs[int8],
	tensor.TypeInt16:    allReduceAs[int16],
	tensor.TypeInt32:    allReduceAs[int32],
	tensor.TypeInt64:    allReduceAs[int64],
	tensor.TypeUint8:    allReduceAs[uint8],
	tensor.TypeUint16:   allReduceAs[uint16],
	tensor.TypeUint32:   allReduceAs[uint32],
	tensor.TypeUint64:   allReduceAs[uint64],
	tensor.TypeFloat16:  allReduceAs[tensor.Float16],
	tensor.TypeBFloat16: allReduceAs[tensor.BFloat16],
	tensor.TypeFloat32:  allReduceAs[float32],
	tensor.TypeFloat64:  allReduceAs[float64],
}

func allReduceAs[T rondo.Element](ctx context.Context, g *rondo.Group, dst, src []byte, op rondo.Op) (rondo.Result, error) {
	return rondo.AllReduce(ctx, g, kernel.Slice[T](dst), kernel.Slice[T](src), op)
}

// AllGather joins every replica's value along an axis, in rank order. The values
// may differ in the length of that axis only, and each must be under 2 GiB.
func (r *Replica) AllGather(ctx context.Context, value tensor.Tensor, axis int) (tensor.Tensor, error) {
	own, err := value.MarshalBinary()
	if err != nil {
		return tensor.Tensor{}, err
	}
	encoded := make([][]byte, r.Size())
	if _, err := rondo.AllGather(ctx, r.Group(), encoded, own, rondo.Named(fmt.Sprint("AllGather along axis ", axis))); err != nil {
		return tensor.Tensor{}, err
	}
	var parts []tensor.Tensor
	for _, data := range encoded {
		if len(data) == 0 {
			continue // That replica is gone.
		}
		var part tensor.Tensor
		if err := part.UnmarshalBinary(data); err != nil {
			return tensor.Tensor{}, err
		}
		parts = append(parts, part)
	}
	return tensor.Concat(axis, parts...)
}
