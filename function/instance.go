package function

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rondo-go/rondo/cluster"
	"github.com/rondo-go/rondo/internal/guard"
	"github.com/rondo-go/rondo/tensor"
)

// instance is a function whose attributes have their values, so that each of
// its inputs and outputs has a Type.
type instance struct {
	Func
	name   string
	values Attrs
}

func (l Library) instantiate(name string, given Attrs) (*instance, error) {
	f, ok := l[name]
	if !ok {
		return nil, fmt.Errorf("%w %.128q: the library has %s", ErrUnknownFunction, name, listSome(l.names()))
	}
	values, err := f.bind(given)
	if err != nil {
		return nil, fmt.Errorf("%w: %s: %w", ErrInvalidArgument, name, err)
	}
	f.Inputs, f.Outputs = substitute(f.Inputs, values), substitute(f.Outputs, values)
	return &instance{f, name, values}, nil
}

// bind checks the given attributes, and adds the defaults of the others.
func (f Func) bind(given Attrs) (Attrs, error) {
	declared := f.attrNames()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(declared, name) {
			return nil, fmt.Errorf("there is no attribute %.128q: it has %s", name, listSome(declared))
		}
	}
	values := Attrs{}
	for _, attr := range f.Attrs {
		v, ok := given[attr.Name]
		if !ok {
			v = attr.Default
		}
		if err := attr.admit(v); err != nil {
			return nil, err
		}
		values[attr.Name] = v
	}
	return values, nil
}

func substitute(args []Arg, values Attrs) []Arg {
	args = slices.Clone(args)
	for i, arg := range args {
		if arg.TypeAttr != "" {
			args[i].Type = values[arg.TypeAttr].Type()
		}
	}
	return args
}

// fit returns why tensors of the given types cannot stand for args.
func fit(types []tensor.DType, args []Arg, noun string) error {
	if len(types) != len(args) {
		var want []string
		for _, arg := range args {
			want = append(want, fmt.Sprintf("%s %v", arg.Name, arg.Type))
		}
		return fmt.Errorf("the number of %ss is %d, and must be %d (%s)", noun, len(types), len(args), listSome(want))
	}
	for i, arg := range args {
		switch types[i] {
		case arg.Type:
		case 0:
			return fmt.Errorf("%s %s is the zero Tensor, and must be %v", noun, arg.Name, arg.Type)
		default:
			return fmt.Errorf("%s %s is %v, and must be %v", noun, arg.Name, types[i], arg.Type)
		}
	}
	return nil
}

func typesOf(tensors []tensor.Tensor) []tensor.DType {
	types := make([]tensor.DType, len(tensors))
	for i, t := range tensors {
		types[i] = t.DType()
	}
	return types
}

func (in *instance) checkArguments(types []tensor.DType) error {
	if err := fit(types, in.Inputs, "argument"); err != nil {
		return fmt.Errorf("%w: %s: %w", ErrInvalidArgument, in.name, err)
	}
	return nil
}

// call runs the body on a goroutine of its own, which the body is free to end.
func (in *instance) call(ctx context.Context, on cluster.Device, args []tensor.Tensor) (results []tensor.Tensor, err error) {
	err = guard.Apart(func() (err error) {
		if results, err = in.Body(ctx, Call{Args: args, Attrs: maps.Clone(in.values), Device: on}); err != nil {
			return err
		}
		return fit(typesOf(results), in.Outputs, "result")
	})
	return results, in.failure(on, err)
}

// failure hides the sentinels that the function did not declare, so that an
// ErrDeviceLost from a call of its own is not taken for news of its device.
func (in *instance) failure(on cluster.Device, cause error) error {
	if cause == nil {
		return nil
	}
	return &flatError{
		text:   fmt.Sprintf("%v: %s on %v: %v", ErrFailed, in.name, on, cause),
		causes: append(causesAmong(cause, slices.Concat(in.Errors, []error{tensor.ErrTooLarge})), ErrFailed),
	}
}

// listSome keeps a message readable however many items there are.
func listSome(items []string) string {
	const most = 8
	switch {
	case len(items) == 0:
		return "none"
	case len(items) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}
