package functions_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/function"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tensor"
)

var errQuota = errors.New("over quota")

// libraryProbe is what a test sees of the bodies in its library.
type libraryProbe struct {
	counted   atomic.Int64
	entered   chan struct{} // Block has begun
	cancelled chan struct{} // Block's context has ended
	unblock   chan struct{}
}

func newProbe() *libraryProbe {
	return &libraryProbe{entered: make(chan struct{}, 4096), cancelled: make(chan struct{}, 4096), unblock: make(chan struct{})}
}

type tensors = []tensor.Tensor

func (p *libraryProbe) library() function.Library {
	typed := []function.Attr{{Name: "T", Kind: function.KindType}}
	x, y := []function.Arg{{Name: "x", TypeAttr: "T"}}, []function.Arg{{Name: "y", TypeAttr: "T"}}
	n := []function.Arg{{Name: "n", Type: tensor.TypeInt64}}
	return function.Library{
		"XTimesTwoInt32": {
			Inputs:  []function.Arg{{Name: "x", Type: tensor.TypeInt32}},
			Outputs: []function.Arg{{Name: "y", Type: tensor.TypeInt32}},
			Body: func(_ context.Context, c function.Call) (tensors, error) {
				values, err := tensor.Values[int32](c.Args[0])
				for i := range values {
					values[i] *= 2
				}
				return tensors{tensor.Vector(values...)}, err
			},
		},
		"Swap": {
			Attrs:   typed,
			Inputs:  []function.Arg{{Name: "i0", TypeAttr: "T"}, {Name: "i1", TypeAttr: "T"}},
			Outputs: []function.Arg{{Name: "o0", TypeAttr: "T"}, {Name: "o1", TypeAttr: "T"}},
			Body: func(_ context.Context, c function.Call) (tensors, error) {
				return tensors{c.Args[1], c.Args[0]}, nil
			},
		},
		"Echo": {Attrs: typed, Inputs: x, Outputs: y, Body: func(_ context.Context, c function.Call) (tensors, error) {
			p.counted.Add(1)
			return c.Args, nil
		}},
		"Pid": {Outputs: n, Body: func(context.Context, function.Call) (tensors, error) {
			return tensors{tensor.Scalar(int64(os.Getpid()))}, nil
		}},
		"Describe": {
			Attrs: []function.Attr{
				{Name: "T", Kind: function.KindType, Types: []tensor.DType{tensor.TypeFloat32, tensor.TypeFloat64}},
				{Name: "n", Kind: function.KindInt, Default: function.Int(3)},
				{Name: "rate", Kind: function.KindFloat, Default: function.Float(0.5)},
				{Name: "label", Kind: function.KindString, Default: function.String("none")},
				{Name: "fast", Kind: function.KindBool, Default: function.Bool(false)},
			},
			Outputs: []function.Arg{{Name: "text", Type: tensor.TypeUint8}},
			Body: func(_ context.Context, c function.Call) (tensors, error) {
				a := c.Attrs
				text := fmt.Appendf(nil, "%v %v %v %q %v on %v", a["T"].Type(), a["n"].Int(), a["rate"].Float(), a["label"].String(), a["fast"].Bool(), c.Device)
				return tensors{tensor.Vector(text...)}, nil
			},
		},
		"Block":     {Body: p.block},
		"Misbehave": {Attrs: []function.Attr{{Name: "how", Kind: function.KindString}}, Outputs: n, Errors: []error{errQuota}, Body: misbehave},
	}
}

func (p *libraryProbe) block(ctx context.Context, _ function.Call) (tensors, error) {
	p.counted.Add(1)
	p.entered <- struct{}{}
	select {
	case <-p.unblock:
		return nil, nil
	case <-ctx.Done():
		p.cancelled <- struct{}{}
		return nil, ctx.Err()
	}
}

func misbehave(_ context.Context, c function.Call) (tensors, error) {
	switch how := c.Attrs["how"].String(); how {
	case "declared":
		return nil, fmt.Errorf("user 7: %w", errQuota)
	case "nested loss":
		return nil, function.ErrDeviceLost
	case "panic":
		panic("out of cheese")
	case "goexit":
		runtime.Goexit()
	case "no result":
	case "wrong type":
		return tensors{tensor.Scalar(true)}, nil
	case "unset":
		return tensors{{}}, nil
	case "long":
		return nil, errors.New(strings.Repeat("é", 1<<20))
	default:
		return nil, errors.New(how)
	}
	return nil, nil
}

// testJob is a job in memory whose replicas do nothing but hold a runtime.
type testJob struct {
	*rondotest.Cluster
	*libraryProbe
	devices []*function.Runtime // in rank order
	groups  []*rondo.Group
}

func startJob(t *testing.T, workers, replicas int, opts ...rondo.Option) *testJob {
	t.Helper()
	n := workers * replicas
	j := &testJob{libraryProbe: newProbe(), devices: make([]*function.Runtime, n), groups: make([]*rondo.Group, n)}
	started := make(chan error, n)
	j.Cluster = rondotest.Start(t, workers, func(ctx context.Context, g *rondo.Group) (err error) {
		j.groups[g.ID()] = g
		j.devices[g.ID()], err = function.Start(g, j.library())
		started <- err
		<-ctx.Done()
		return nil
	}, append(opts, rondo.WithReplicas(replicas))...)
	for range n {
		if err := <-started; err != nil {
			t.Fatal(err)
		}
	}
	return j
}

// instantiate makes a handle at the first device.
func (j *testJob) instantiate(t *testing.T, name, target string, attrs function.Attrs) *function.Handle {
	t.Helper()
	h, err := j.devices[0].Instantiate(t.Context(), name, target, attrs)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func attrsOf(dtype tensor.DType) function.Attrs { return function.Attrs{"T": function.Type(dtype)} }

// expect runs a function, and returns an error unless it gives want.
func expect(ctx context.Context, h *function.Handle, args, want tensors) error {
	got, err := h.Run(ctx, args...)
	if err != nil {
		return err
	}
	if len(got) != len(want) {
		return fmt.Errorf("got %v, want %v", got, want)
	}
	for i := range got {
		if !got[i].Equal(want[i]) || got[i].IsConstant() != want[i].IsConstant() {
			return fmt.Errorf("got %v, want %v", got, want)
		}
	}
	return nil
}

func echoes(t *testing.T, h *function.Handle, x tensor.Tensor) {
	t.Helper()
	if err := expect(t.Context(), h, tensors{x}, tensors{x}); err != nil {
		t.Error(err)
	}
}

func noise(seed, size int) tensor.Tensor {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(data)
	return tensor.Vector(data...)
}

// background runs a function, and delivers its error.
func background(ctx context.Context, h *function.Handle, args ...tensor.Tensor) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := h.Run(ctx, args...)
		done <- err
	}()
	return done
}

func fails(t *testing.T, err, want error, phrases ...string) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("the error lacks %q: %.500v", phrase, err)
		}
	}
}

func await(ctx context.Context, condition func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for !condition() && ctx.Err() == nil {
		time.Sleep(2 * time.Millisecond)
	}
	return ctx.Err()
}

func awaitHandles(t *testing.T, rt *function.Runtime, want int) {
	t.Helper()
	if await(t.Context(), func() bool { return rt.Handles() == want }) != nil {
		t.Fatalf("%v holds %d handles, want %d", rt.Device(), rt.Handles(), want)
	}
}
