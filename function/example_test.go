package function_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/function"
	"github.com/rondo-go/rondo/tensor"
)

// The first replica runs a function on the second, which only serves.
func Example() {
	library := function.Library{"Swap": {
		Attrs:   []function.Attr{{Name: "T", Kind: function.KindType}},
		Inputs:  []function.Arg{{Name: "i0", TypeAttr: "T"}, {Name: "i1", TypeAttr: "T"}},
		Outputs: []function.Arg{{Name: "o0", TypeAttr: "T"}, {Name: "o1", TypeAttr: "T"}},
		Body: func(_ context.Context, call function.Call) ([]tensor.Tensor, error) {
			return []tensor.Tensor{call.Args[1], call.Args[0]}, nil
		},
	}}
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		rt, err := function.Start(g, library)
		if err != nil {
			return err
		}
		if g.Rank() > 0 {
			return rt.Serve(ctx)
		}
		swap, err := rt.Instantiate(ctx, "Swap", "/cpu:1", function.Attrs{"T": function.Type(tensor.TypeFloat32)})
		if err != nil {
			return err
		}
		defer swap.Release()
		results, err := swap.Run(ctx, tensor.Vector[float32](1, 2), tensor.Vector[float32](3, 4))
		fmt.Println(results, "from", swap.Device())
		return err
	}, rondo.WithReplicas(2))
	if err != nil {
		log.Fatal(err)
	}
	// Output: [[3 4] [1 2]] from /job:localhost/replica:0/task:0/device:CPU:1
}

// An error that a function declares keeps its identity on the way to the caller.
func ExampleFunc_errors() {
	errNoTable := errors.New("no such table")
	library := function.Library{"Drop": {
		Attrs:  []function.Attr{{Name: "table", Kind: function.KindString}},
		Errors: []error{errNoTable},
		Body: func(_ context.Context, call function.Call) ([]tensor.Tensor, error) {
			return nil, fmt.Errorf("%w: %s", errNoTable, call.Attrs["table"].String())
		},
	}}
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		rt, err := function.Start(g, library)
		if err != nil {
			return err
		}
		drop, err := rt.Instantiate(ctx, "Drop", "", function.Attrs{"table": function.String("users")})
		if err != nil {
			return err
		}
		defer drop.Release()
		_, err = drop.Run(ctx)
		return err
	})
	fmt.Println(errors.Is(err, function.ErrFailed), errors.Is(err, errNoTable))
	fmt.Println(err)
	// Output:
	// true true
	// function: call failed: Drop on /job:localhost/replica:0/task:0/device:CPU:0: no such table: users
}
