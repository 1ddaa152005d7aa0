// Functions runs two functions on another worker:
//
//	go run ./cmd/rondo run -n 2 ./examples/functions
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/function"
	"github.com/rondo-go/rondo/tensor"
)

var library = function.Library{
	"XTimesTwoInt32": {
		Inputs:  []function.Arg{{Name: "x", Type: tensor.TypeInt32}},
		Outputs: []function.Arg{{Name: "y", Type: tensor.TypeInt32}},
		Body:    timesTwo,
	},
	"Swap": {
		Attrs:   []function.Attr{{Name: "T", Kind: function.KindType}},
		Inputs:  []function.Arg{{Name: "i0", TypeAttr: "T"}, {Name: "i1", TypeAttr: "T"}},
		Outputs: []function.Arg{{Name: "o0", TypeAttr: "T"}, {Name: "o1", TypeAttr: "T"}},
		Body:    swap,
	},
}

func timesTwo(_ context.Context, call function.Call) ([]tensor.Tensor, error) {
	x, err := tensor.Values[int32](call.Args[0])
	if err != nil {
		return nil, err
	}
	for i := range x {
		x[i] *= 2
	}
	y, err := tensor.New(x, call.Args[0].Shape()...)
	return []tensor.Tensor{y}, err
}

func swap(_ context.Context, call function.Call) ([]tensor.Tensor, error) {
	return []tensor.Tensor{call.Args[1], call.Args[0]}, nil
}

func main() {
	if err := rondo.Run(context.Background(), replica); err != nil {
		log.Fatal(err)
	}
}

func replica(ctx context.Context, g *rondo.Group) error {
	rt, err := function.Start(g, library)
	if err != nil {
		return err
	}
	if g.Rank() > 0 {
		return rt.Serve(ctx)
	}
	if err := show(ctx, rt, "XTimesTwoInt32", nil, tensor.Vector[int32](1, 2, 3, 4)); err != nil {
		return err
	}
	return show(ctx, rt, "Swap", function.Attrs{"T": function.Type(tensor.TypeFloat32)},
		tensor.Vector[float32](1, 2, 3, 4), tensor.Vector[float32](4, 3, 2, 1))
}

// show runs a function on the job's last device, and prints the results.
func show(ctx context.Context, rt *function.Runtime, name string, attrs function.Attrs, args ...tensor.Tensor) error {
	devices := rt.Devices()
	h, err := rt.Instantiate(ctx, name, devices[len(devices)-1].String(), attrs)
	if err != nil {
		return err
	}
	defer h.Release()
	results, err := h.Run(ctx, args...)
	if err != nil {
		return err
	}
	fmt.Printf("%s on %v:", name, h.Device())
	for _, result := range results {
		fmt.Printf(" %v", result)
	}
	fmt.Println()
	return nil
}
