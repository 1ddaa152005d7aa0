package function

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/rondo-go/rondo/cluster"
	"github.com/rondo-go/rondo/tensor"
)

const (
	// maxArity is the most inputs, outputs or attributes that a function has.
	maxArity = 256
	// maxText is the length of the longest string attribute.
	maxText = 64 << 10
)

// A Library holds functions by name. A name, here and in a signature, is a
// letter followed by up to 127 letters, digits, dots and underscores.
type Library map[string]Func

// Func is a Go function with its signature.
type Func struct {
	// Inputs and Outputs have names that all differ. There may be 256 of each.
	Inputs, Outputs []Arg
	// Attrs are given their values when the function is instantiated.
	Attrs []Attr
	// Errors lists the sentinel errors that callers can test for with
	// [errors.Is]. Of any other error that Body returns, they get the text.
	Errors []error
	// Body returns one tensor for each output. It runs on a goroutine of its own
	// for each call. Its context ends when the caller gives up or dies, and when
	// the device leaves the job. The results are read after it has returned, so
	// it should return a Clone of a tensor that is written to later.
	Body func(ctx context.Context, call Call) ([]tensor.Tensor, error)
}

// Arg is an input or an output. Exactly one of Type and TypeAttr is set.
type Arg struct {
	Name string
	Type tensor.DType
	// TypeAttr names the attribute, of [KindType], that gives the type.
	TypeAttr string

	_ [0]func() // Rules out ==, so that Arg may gain a field such as a shape.
}

// Attr declares an attribute.
type Attr struct {
	Name string
	Kind Kind
	// Default, if set, makes the attribute optional.
	Default Value
	// Types, if any, are the only values that an attribute of [KindType] takes.
	Types []tensor.DType
}

// Call is what a function is given for one run.
type Call struct {
	// Args has a tensor of the declared type for each input. They are the
	// function's own, to change or keep.
	Args []tensor.Tensor
	// Attrs has a value for each declared attribute.
	Attrs Attrs
	// Device is where the function runs.
	Device cluster.Device
}

func (l Library) names() []string { return slices.Sorted(maps.Keys(l)) }

func (l Library) check() error {
	for _, name := range l.names() {
		if err := errors.Join(checkNames([]string{name}), l[name].check()); err != nil {
			return fmt.Errorf("function: the definition of %.128q: %w", name, err)
		}
	}
	return nil
}

// knownErrors lists the errors that keep their identity between devices.
func (l Library) knownErrors() []error {
	known := slices.Clone(sentinels)
	for _, name := range l.names() {
		known = append(known, l[name].Errors...)
	}
	return known
}

func (f Func) check() error {
	switch {
	case f.Body == nil:
		return errors.New("it has no Body")
	case max(len(f.Inputs), len(f.Outputs), len(f.Attrs)) > maxArity:
		return fmt.Errorf("it has more than %d inputs, outputs or attributes", maxArity)
	case slices.Contains(f.Errors, nil):
		return errors.New("one of its Errors is nil")
	}
	var errs []error
	var names []string
	for _, arg := range slices.Concat(f.Inputs, f.Outputs) {
		errs, names = append(errs, f.checkArg(arg)), append(names, arg.Name)
	}
	for _, attr := range f.Attrs {
		errs = append(errs, attr.check())
	}
	return errors.Join(append(errs, checkNames(names), checkNames(f.attrNames()))...)
}

func (f Func) attrNames() []string {
	names := make([]string, len(f.Attrs))
	for i, attr := range f.Attrs {
		names[i] = attr.Name
	}
	return names
}

func (f Func) checkArg(arg Arg) error {
	declares := func(a Attr) bool { return a.Name == arg.TypeAttr && a.Kind == KindType }
	switch {
	case (arg.Type.Size() == 0) == (arg.TypeAttr == ""):
		return fmt.Errorf("%q needs either a Type or a TypeAttr", arg.Name)
	case arg.TypeAttr != "" && !slices.ContainsFunc(f.Attrs, declares):
		return fmt.Errorf("%q takes its type from %q, which is not among the Attrs of KindType", arg.Name, arg.TypeAttr)
	}
	return nil
}

func (a Attr) check() error {
	switch {
	case a.Kind < KindType || a.Kind > KindBool:
		return fmt.Errorf("attribute %q needs a Kind", a.Name)
	case len(a.Types) > 0 && a.Kind != KindType:
		return fmt.Errorf("attribute %q lists Types but is of kind %v", a.Name, a.Kind)
	case a.Default.Kind() != 0:
		return a.admit(a.Default)
	}
	return nil
}

// admit returns why the attribute cannot have a value.
func (a Attr) admit(v Value) error {
	switch {
	case v.Kind() == 0:
		return fmt.Errorf("attribute %s is missing: give it a value of kind %v", a.Name, a.Kind)
	case v.Kind() != a.Kind:
		return fmt.Errorf("attribute %s is of kind %v, and its value of kind %v", a.Name, a.Kind, v.Kind())
	case len(v.text) > maxText:
		return fmt.Errorf("attribute %s has %d bytes, and the limit is %d: pass a tensor", a.Name, len(v.text), maxText)
	case a.Kind == KindType && v.Type().Size() == 0:
		return fmt.Errorf("attribute %s is %v, which is not an element type", a.Name, v.Type())
	case len(a.Types) > 0 && !slices.Contains(a.Types, v.Type()):
		return fmt.Errorf("attribute %s is %v, and must be one of %v", a.Name, v.Type(), a.Types)
	}
	return nil
}

// validName keeps names apart from those of a graph's own ops and attributes,
// which begin with an underscore, and from the separators of ports and keys.
var validName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.]{0,127}$`)

func checkNames(names []string) error {
	for i, name := range names {
		if !validName.MatchString(name) {
			return fmt.Errorf("%.128q is not a name: use a letter, then up to 127 letters, digits, dots and underscores", name)
		}
		if slices.Contains(names[:i], name) {
			return fmt.Errorf("the name %q is used twice", name)
		}
	}
	return nil
}
