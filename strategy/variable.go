package strategy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/strategy/internal/safetensors"
	"github.com/rondo-go/rondo/tensor"
)

// Variable is an array of which each replica has a copy. The strategy restores
// it when a step is undone, hands it to joiners, and saves it in checkpoints.
//
// A mirrored variable is the same everywhere, as long as each replica updates
// its copy alike, as it does from all-reduced gradients. The copies of a
// [SyncOnRead] variable differ, and are combined when it is read.
type Variable[T rondo.Element] struct{ v *variable }

type variable struct {
	s         *Strategy
	name      string
	copies    PerReplica[tensor.Tensor]
	onRead    *rondo.Op // nil if it is mirrored
	trainable *bool     // nil for the default of its kind
	backup    PerReplica[[]byte]

	initPerReplica bool
	lazy           bool // LazyVariable made it, here or in the job that it came from
	unclaimed      bool // it is lazy, and this worker's program has yet to ask for it
}

// VariableOption sets up a variable. Every worker must give the same ones.
type VariableOption func(*variable)

// SyncOnRead lets each replica's copy go its own way, and combines them when the
// variable is read, with rondo.Sum, Mean, Min or Max. A replica that dies takes
// its copy with it.
func SyncOnRead(op rondo.Op) VariableOption { return func(v *variable) { v.onRead = &op } }

// InitPerReplica has each copy of a [SyncOnRead] variable keep the value that init
// gave it, in place of the first replica's. Only the combined value outlives the
// replicas: a checkpoint has nothing else, and a joiner's copy starts as
// [Strategy.Sync] describes.
func InitPerReplica() VariableOption { return func(v *variable) { v.initPerReplica = true } }

// Trainable says whether [Gradients] accepts the variable. By default a mirrored
// variable is trainable and a sync-on-read one is not.
func Trainable(trainable bool) VariableOption { return func(v *variable) { v.trainable = &trainable } }

// NewVariable makes a variable, of at most 4 GiB, under a name that is new to
// the strategy. The empty shape is that of a scalar. If init is not nil, it fills
// each replica's copy, which comes zeroed. Then all copies take the value of the
// first replica's, unless [InitPerReplica] is given.
//
// Make all variables before the first step, or else with [LazyVariable]. On a
// joiner init is not called, because the value comes from the job.
func NewVariable[T rondo.Element](ctx context.Context, s *Strategy, name string, shape []int,
	init func(r *Replica, data []T), opts ...VariableOption,
) (*Variable[T], error) {
	return create(ctx, newVariable(s, name, opts), shape, init)
}

func newVariable(s *Strategy, name string, opts []VariableOption) *variable {
	v := &variable{s: s, name: name}
	for _, opt := range opts {
		if opt != nil {
			opt(v)
		}
	}
	return v
}

// create gives a new variable its memory and its first value, and adds it to its strategy.
func create[T rondo.Element](ctx context.Context, v *variable, shape []int, init func(*Replica, []T)) (*Variable[T], error) {
	s := v.s
	refusal := v.check(tensor.DTypeOf[T]())
	if refusal == nil {
		refusal = v.allocate(tensor.DTypeOf[T](), shape)
	}
	err := refusal
	if !s.joining() {
		err = s.run(ctx, func(r *Replica) error {
			if refusal != nil {
				return refusal
			}
			data := kernel.Slice[T](v.on(r.local))
			if init != nil {
				init(r, data)
			}
			description := fmt.Sprintf("%s variable %q of shape %v", v.kind(), v.name, shape)
			if v.initPerReplica {
				// No data travels, but replicas that make different variables still get a mismatch.
				return broadcastFirst(ctx, r.Group(), data[:0], rondo.Named(description+" with InitPerReplica"))
			}
			return broadcastFirst(ctx, r.Group(), data, rondo.Named(description))
		})
	}
	if err != nil {
		return nil, err
	}
	if s.stepping {
		v.backUp() // The step under way may yet be undone.
	}
	s.variables[v.name] = v
	return &Variable[T]{v}, nil
}

func (v *variable) check(t tensor.DType) error {
	switch op := v.onRead; {
	case !safetensors.ValidName(v.name):
		return fmt.Errorf("strategy: %q cannot name a variable in a checkpoint: use other text", v.name)
	case v.s.variables[v.name] != nil:
		return fmt.Errorf("strategy: there is already a variable %q: give each its own name", v.name)
	case op == nil && v.initPerReplica:
		return fmt.Errorf("strategy: variable %q is mirrored, so its copies cannot start from different values: add SyncOnRead", v.name)
	case op == nil:
	case !slices.Contains([]rondo.Op{rondo.Sum, rondo.Mean, rondo.Min, rondo.Max}, *op),
		t == tensor.TypeBool, *op == rondo.Mean && !isFloat(t):
		return fmt.Errorf("strategy: variable %q cannot be read as the %v of %v: use sum, min or max of numbers, or mean of floats", v.name, *op, t)
	}
	return nil
}

func (v *variable) allocate(t tensor.DType, shape []int) error {
	for range v.s.groups {
		zeros, err := tensor.Zeros(t, shape...)
		if err != nil {
			return fmt.Errorf("strategy: variable %q: %w", v.name, err)
		}
		v.copies = append(v.copies, zeros)
	}
	return nil
}

// broadcastFirst sends the data of the first member that lives.
func broadcastFirst[T rondo.Element](ctx context.Context, g *rondo.Group, data []T, name rondo.CallOption) error {
	for {
		size := g.Size()
		if _, err := rondo.Broadcast(ctx, g, data, 0, name); !errors.Is(err, rondo.ErrRootLost) || g.Size() == size {
			return err
		}
	}
}

// Name returns the variable's name.
func (v *Variable[T]) Name() string { return v.v.name }

// Shape returns the length of each axis.
func (v *Variable[T]) Shape() []int { return v.v.copies[0].Shape() }

// Trainable reports whether [Gradients] accepts the variable.
func (v *Variable[T]) Trainable() bool { return v.v.isTrainable() }

func (v *variable) isTrainable() bool {
	if v.trainable != nil {
		return *v.trainable
	}
	return v.onRead == nil
}

func (v *variable) kind() string {
	if v.onRead == nil {
		return "mirrored"
	}
	return fmt.Sprintf("SyncOnRead(%v)", *v.onRead)
}

// On returns a replica's own copy in row-major order, to read and to update in
// place. It is the same memory for the life of the variable.
func (v *Variable[T]) On(r *Replica) []T { return kernel.Slice[T](v.v.on(r.local)) }

// Read returns the value in a new slice, outside the replicas. It is collective
// only for a sync-on-read variable. It fails on a joiner that has yet to be
// admitted, which has no value.
func (v *Variable[T]) Read(ctx context.Context) ([]T, error) {
	if v.v.s.busy.Load() {
		return nil, errInReplica
	}
	value, err := v.v.read(ctx)
	if err != nil {
		return nil, err
	}
	return tensor.Values[T](value.Clone())
}

func (v *variable) on(local int) []byte { return stored(v.copies[local]) }

func (v *variable) read(ctx context.Context) (tensor.Tensor, error) {
	switch {
	case v.onRead != nil:
		return v.s.Reduce(ctx, *v.onRead, v.copies)
	case v.s.joining():
		return tensor.Tensor{}, errJoining
	}
	return v.copies[0], nil
}

// assign sets one copy so that the variable reads as value. Of a sum, one
// replica holds it all.
func (v *variable) assign(local int, value tensor.Tensor, holdsSum bool) {
	if v.onRead != nil && *v.onRead == rondo.Sum && !holdsSum {
		bulk.Clear(v.on(local))
		return
	}
	bulk.Copy(v.on(local), stored(value))
}

// backUp keeps the value for rollBack. One copy serves a mirrored variable.
func (v *variable) backUp() {
	distinct := v.copies
	if v.onRead == nil {
		distinct = distinct[:1]
	}
	for local := range distinct {
		if local == len(v.backup) {
			v.backup = append(v.backup, bulk.Clone(v.on(local)))
		} else {
			bulk.Copy(v.backup[local], v.on(local))
		}
	}
}

func (v *variable) rollBack() {
	for local := range v.copies {
		bulk.Copy(v.on(local), v.backup[local%len(v.backup)])
	}
}
