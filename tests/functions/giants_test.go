package functions_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tensor"
)

var giantShape = []int{1024, 1024, 1024, 1024}

// giantCase is a constant of that shape, with its element type hidden.
type giantCase struct {
	make  func() (tensor.Tensor, error)
	check func(tensor.Tensor) error
}

// giantCases have, for each type, the value 1, the lowest and the highest.
var giantCases = slices.Concat(
	giantCasesOf(true, false),
	giantCasesOf[int8](1, math.MinInt8, math.MaxInt8),
	giantCasesOf[int16](1, math.MinInt16, math.MaxInt16),
	giantCasesOf[int32](1, math.MinInt32, math.MaxInt32),
	giantCasesOf[int64](1, math.MinInt64, math.MaxInt64),
	giantCasesOf[uint8](1, 0, math.MaxUint8),
	giantCasesOf[uint16](1, 0, math.MaxUint16),
	giantCasesOf[uint32](1, 0, math.MaxUint32),
	giantCasesOf[uint64](1, 0, math.MaxUint64),
	giantCasesOf(tensor.ToFloat16(1), tensor.ToFloat16(-65504), tensor.ToFloat16(65504)),
	giantCasesOf(tensor.ToBFloat16(1), 0xff7f, 0x7f7f),
	giantCasesOf[float32](1, -math.MaxFloat32, math.MaxFloat32),
	giantCasesOf(1, -math.MaxFloat64, math.MaxFloat64),
)

func giantCasesOf[T tensor.Element](values ...T) (giants []giantCase) {
	for _, value := range values {
		giants = append(giants, giantCase{
			make:  func() (tensor.Tensor, error) { return tensor.Constant(value, giantShape...) },
			check: func(giant tensor.Tensor) error { return checkGiant(giant, value) },
		})
	}
	return giants
}

func checkGiant[T tensor.Element](giant tensor.Tensor, value T) error {
	first := tensor.Range{End: 1}
	corner, err := giant.Slice(first, first, first, first)
	if err != nil {
		return err
	}
	if got, err := tensor.Values[T](corner); !slices.Equal(got, []T{value}) || !slices.Equal(corner.Shape(), []int{1, 1, 1, 1}) {
		return fmt.Errorf("its corner is %v: %w", corner, err)
	}
	if encoded, err := giant.MarshalBinary(); err != nil || len(encoded) > 32 {
		return fmt.Errorf("it is encoded in %d bytes: %w", len(encoded), err)
	}
	if _, err := tensor.Values[T](giant); !errors.Is(err, tensor.ErrTooLarge) || !strings.Contains(err.Error(), "the limit is 4 GiB") {
		return fmt.Errorf("asking for all its elements gave: %w", err)
	}
	return nil
}

func TestTensorHasThirteenTypes(t *testing.T) {
	var names []string
	for _, c := range giantCases {
		giant, _ := c.make()
		names = append(names, giant.DType().String())
	}
	const want = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64"
	if got := strings.Join(slices.Compact(names), " "); got != want {
		t.Errorf("the types are %s", got)
	}
}

func TestTensorGiantConstantsInAReplicaFunction(t *testing.T) {
	rondotest.Run(t, 2, func(context.Context, *rondo.Group) error {
		for _, c := range giantCases {
			giant, err := c.make()
			if err == nil {
				err = c.check(giant)
			}
			if err != nil {
				return fmt.Errorf("%v: %w", giant, err)
			}
		}
		return nil
	})
}
