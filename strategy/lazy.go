package strategy

import (
	"context"
	"fmt"
	"slices"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tensor"
)

// LazyVariable is [NewVariable] inside a replica function, for a variable whose
// shape is not known before the first batch. The first call makes it, and later
// calls with its name return it, so a step may call this every time. All
// replicas call it alike, and each one's own init fills its copy. A name that
// NewVariable has taken is an error.
//
// If the step that made it is undone, it goes back to its initial value. Joiners
// and checkpoints carry it: after admission or [Strategy.Restore] it is there
// already, and init is not called.
func LazyVariable[T rondo.Element](ctx context.Context, r *Replica, name string, shape []int,
	init func(r *Replica, data []T), opts ...VariableOption,
) (*Variable[T], error) {
	return MergeCall(ctx, r, init, func(ctx context.Context, s *Strategy, inits PerReplica[func(*Replica, []T)]) (*Variable[T], error) {
		wanted := newVariable(s, name, opts)
		wanted.lazy = true
		if v := s.variables[name]; v != nil && v.lazy {
			if err := v.claim(wanted, tensor.DTypeOf[T](), shape); err != nil {
				return nil, err
			}
			return &Variable[T]{v}, nil
		}
		return create(ctx, wanted, shape, func(r *Replica, data []T) {
			if init := inits[r.local]; init != nil {
				init(r, data)
			}
		})
	})
}

// claim checks that a lazy variable is what the program asks for. Whether it is
// trainable is for the program to say, and not for the checkpoint that it came from.
func (v *variable) claim(wanted *variable, t tensor.DType, shape []int) error {
	if own := v.copies[0]; own.DType() != t || !slices.Equal(own.Shape(), shape) || v.kind() != wanted.kind() {
		err := fmt.Errorf("strategy: variable %q is %s %s, and is now asked for as %s %v %v: ask for it as the call or checkpoint that made it did, or use another name",
			v.name, v.kind(), kindOf(own), wanted.kind(), t, shape)
		if s := v.s; v.unclaimed && s.joiner && !s.IsChief() {
			return s.withdraw(err) // It is this joiner that differs from the job, so it alone pays.
		}
		return err
	}
	v.unclaimed = false
	v.trainable = wanted.trainable
	return nil
}

// recipe is what a worker needs, beside the value, to make a lazy variable that
// its program has not yet asked for.
type recipe struct {
	OnRead    string `json:"onRead,omitempty"` // the name of an op, or empty if it is mirrored
	Trainable bool   `json:"trainable"`
}

func (v *variable) recipe() recipe {
	r := recipe{Trainable: v.isTrainable()}
	if v.onRead != nil {
		r.OnRead = v.onRead.String()
	}
	return r
}

// variable returns a variable that has no memory yet, and suits the given value.
func (r recipe) variable(s *Strategy, name string, value tensor.Tensor) (*variable, error) {
	if value.DType() == 0 {
		return nil, fmt.Errorf("it lists a lazy variable %.128q, and has no value for it", name)
	}
	v := &variable{s: s, name: name, trainable: &r.Trainable, lazy: true, unclaimed: true}
	if r.OnRead != "" {
		op, err := rondo.ParseOp(r.OnRead)
		if err != nil {
			return nil, fmt.Errorf("its lazy variable %.128q is read with %.20q, which is no op", name, r.OnRead)
		}
		v.onRead = &op
	}
	return v, v.check(value.DType())
}

// adopt makes the lazy variables of a state that this worker lacks, all or none,
// and leaves them zeroed. They cannot wait for the program to ask for them: by
// then this worker may have had to save them, or hand them to another joiner.
func (s *Strategy) adopt(st state) error {
	lacking, err := s.lacking(st)
	if err != nil {
		return err
	}
	for _, v := range lacking {
		value := st.values[v.name]
		if err := v.allocate(value.DType(), value.Shape()); err != nil {
			return err
		}
	}
	for _, v := range lacking {
		s.variables[v.name] = v
	}
	return nil
}

// lacking returns the lazy variables of a state that this worker has not made.
func (s *Strategy) lacking(st state) (lacking []*variable, err error) {
	for name, r := range st.lazy {
		if s.variables[name] != nil {
			continue
		}
		v, err := r.variable(s, name, st.values[name])
		if err != nil {
			return nil, err
		}
		lacking = append(lacking, v)
	}
	return lacking, nil
}
