package functions_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/function"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tensor"
)

// eachTarget runs a test against the caller's own device, another of its
// worker, and one of another worker.
func eachTarget(t *testing.T, test func(t *testing.T, j *testJob, target string)) {
	for name, target := range map[string]string{"own": "/task:0/cpu:0", "sibling": "/task:0/cpu:1", "remote": "/task:1/cpu:1"} {
		t.Run(name, func(t *testing.T) { test(t, startJob(t, 2, 2), target) })
	}
}

func TestFunctionPassesTensorsByValue(t *testing.T) {
	eachTarget(t, func(t *testing.T, j *testJob, target string) {
		x := tensor.Vector[int32](1, 2, 3, 4)
		h := j.instantiate(t, "XTimesTwoInt32", target, nil)
		for range 2 { // The function doubles its argument in place.
			if err := expect(t.Context(), h, tensors{x}, tensors{tensor.Vector[int32](2, 4, 6, 8)}); err != nil {
				t.Fatal(err)
			}
		}
		for dtype := tensor.TypeBool; dtype <= tensor.TypeFloat64; dtype++ {
			echo := j.instantiate(t, "Echo", target, attrsOf(dtype))
			for _, shape := range [][]int{{}, {0}, {2, 0, 3}, {2, 3}, {3, 11001}} {
				x, _ := tensor.Zeros(dtype, shape...)
				data, _ := x.Bytes()
				for i := range data {
					data[i] = byte(i % 7 % 2)
				}
				echoes(t, echo, x)
			}
		}
	})
}

func TestFunctionMovesTensorsOfAwkwardSizes(t *testing.T) {
	j := startJob(t, 2, 1)
	swap := j.instantiate(t, "Swap", "/task:1", attrsOf(tensor.TypeUint8))
	for _, sizes := range [][2]int{{32 << 10, 0}, {32<<10 + 1, 1}, {20 << 10, 20 << 10}, {4 << 20, 4<<20 + 1}, {8<<20 - 1, 5}} {
		a, b := noise(1, sizes[0]), noise(2, sizes[1])
		if err := expect(t.Context(), swap, tensors{a, b}, tensors{b, a}); err != nil {
			t.Errorf("sizes %v: %v", sizes, err)
		}
	}
}

func TestFunctionOnALocalTargetNeedsNoNetwork(t *testing.T) {
	j := startJob(t, 2, 2)
	j.Partition(0)
	for _, target := range []string{"", "/cpu:1"} {
		echoes(t, j.instantiate(t, "Echo", target, attrsOf(tensor.TypeUint8)), noise(0, 100<<10))
	}
}

func TestFunctionTargetNames(t *testing.T) {
	j := startJob(t, 2, 2)
	if got, want := fmt.Sprint(j.devices[0].Devices()), "[/job:worker/replica:0/task:0/device:CPU:0 /job:worker/replica:0/task:0/device:CPU:1 "+
		"/job:worker/replica:0/task:1/device:CPU:0 /job:worker/replica:0/task:1/device:CPU:1]"; got != want {
		t.Errorf("the devices are %s", got)
	}
	caller := j.devices[3]
	for target, rank := range map[string]int{
		"": 3, "/job:worker": 3, "/device:CPU:*": 3, "/cpu:0": 2, "/task:0": 0, "  /TASK:0/CPU:1/  ": 1,
		"/job:worker/replica:0/task:1/device:CPU:0": 2,
	} {
		h, err := caller.Instantiate(t.Context(), "Pid", target, nil)
		if err != nil || h.Device() != j.devices[rank].Device() {
			t.Errorf("%q is not rank %d: %v", target, rank, err)
		}
	}
	for target, phrase := range map[string]string{
		"/task:2": "the job has /job:worker/replica:0/task:0/device:CPU:0, ", "/task:10": "task:10", "/cpu:2": "CPU:2", "/job:work": "/job:work",
		"/replica:1": "replica:1", "/task:1/gpu:0": "devices are CPUs", "worker1": "write it like",
	} {
		_, err := caller.Instantiate(t.Context(), "Pid", target, nil)
		fails(t, err, function.ErrUnknownDevice, phrase)
	}
}

func TestFunctionAttributes(t *testing.T) {
	j := startJob(t, 2, 1)
	float := function.Type(tensor.TypeFloat32)
	for want, attrs := range map[string]function.Attrs{
		`float32 3 0.5 "none" false`: {"T": float},
		`float32 0 -2 "\xff;" true`: {
			"T": float, "n": function.Int(0), "rate": function.Float(-2), "label": function.String("\xff;"), "fast": function.Bool(true),
		},
	} {
		text := tensor.Vector([]byte(want + " on /job:worker/replica:0/task:1/device:CPU:0")...)
		if err := expect(t.Context(), j.instantiate(t, "Describe", "/task:1", attrs), nil, tensors{text}); err != nil {
			t.Errorf("%s: %v", want, err)
		}
	}
	for phrase, attrs := range map[string]function.Attrs{
		"attribute T is missing":                   nil,
		`no attribute "t": it has T, n, rate`:      {"t": float},
		"T is of kind type, and its value of kind": {"T": function.String("float32")},
		"must be one of [float32 float64]":         attrsOf(tensor.TypeInt8),
		"not an element type":                      attrsOf(99),
		"the limit is 65536":                       {"T": float, "label": function.String(strings.Repeat("x", 1<<16+1))},
	} {
		_, err := j.devices[0].Instantiate(t.Context(), "Describe", "/task:1", attrs)
		fails(t, err, function.ErrInvalidArgument, "Describe", phrase)
	}
}

func TestFunctionRefusesBadCalls(t *testing.T) {
	j := startJob(t, 2, 1)
	_, err := j.devices[0].Instantiate(t.Context(), "swap", "/task:1", nil)
	fails(t, err, function.ErrUnknownFunction, `"swap"`, "Swap")

	h, x := j.instantiate(t, "Echo", "/task:1", attrsOf(tensor.TypeFloat32)), tensor.Scalar[float32](1)
	for phrase, args := range map[string]tensors{
		"arguments is 0, and must be 1 (x float32)": nil,
		"arguments is 2": {x, x},
		"argument x is float64, and must be float32": {tensor.Scalar(1.0)},
		"argument x is the zero Tensor":              {{}},
	} {
		_, err := h.Run(t.Context(), args...)
		fails(t, err, function.ErrInvalidArgument, "Echo", phrase)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = h.Run(ended, x)
	fails(t, err, context.Canceled)
	echoes(t, h, x)
	if n := j.counted.Load(); n != 1 {
		t.Errorf("the function ran %d times for one good call", n)
	}
}

func TestFunctionThatOnlyTheCallerHas(t *testing.T) {
	rondotest.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		library := newProbe().library()
		if g.Rank() == 1 {
			delete(library, "Pid")
		}
		rt, err := function.Start(g, library)
		if err != nil {
			return err
		}
		if g.Rank() == 1 {
			return rt.Serve(ctx)
		}
		if _, err := rt.Instantiate(ctx, "Pid", "/task:1", nil); !errors.Is(err, function.ErrUnknownFunction) || !strings.Contains(err.Error(), "task:1") {
			t.Errorf("got %v, want an unknown function at task 1", err)
		}
		return nil
	})
}

func TestFunctionFailuresReachTheCaller(t *testing.T) {
	eachTarget(t, func(t *testing.T, j *testJob, target string) {
		for how, phrase := range map[string]string{
			"disk \xff full": "disk \xff full", "declared": "user 7: over quota", "nested loss": "device lost", "panic": "panic: out of cheese",
			"goexit": "ended its goroutine", "no result": "results is 0, and must be 1", "wrong type": "result n is bool",
			"unset": "result n is the zero Tensor", "long": "more bytes",
		} {
			h := j.instantiate(t, "Misbehave", target, function.Attrs{"how": function.String(how)})
			results, err := h.Run(t.Context())
			fails(t, err, function.ErrFailed, "Misbehave on "+h.Device().String(), phrase)
			if results != nil || errors.Is(err, errQuota) != (how == "declared") || errors.Is(err, function.ErrDeviceLost) {
				t.Errorf("%s: wrong results or causes: %v, %.200v", how, results, err)
			}
		}
		echoes(t, j.instantiate(t, "Echo", target, attrsOf(tensor.TypeBool)), tensor.Scalar(true))
	})
}

func TestFunctionCancellationReachesTheBody(t *testing.T) {
	eachTarget(t, func(t *testing.T, j *testJob, target string) {
		h := j.instantiate(t, "Block", target, nil)
		ctx, cancel := context.WithCancelCause(t.Context())
		doomed, spared := background(ctx, h), background(t.Context(), h)
		<-j.entered
		<-j.entered
		cancel(errQuota)
		fails(t, <-doomed, context.Canceled, "over quota")
		<-j.cancelled
		close(j.unblock)
		if err := <-spared; err != nil {
			t.Errorf("the other call: %v", err)
		}
	})
}

func TestFunctionRelease(t *testing.T) {
	j := startJob(t, 2, 1)
	kept, released := j.instantiate(t, "Pid", "/task:1", nil), j.instantiate(t, "Block", "/task:1", nil)
	running := background(t.Context(), released)
	<-j.entered
	awaitHandles(t, j.devices[1], 2)
	released.Release()
	released.Release()
	awaitHandles(t, j.devices[1], 1)
	_, err := released.Run(t.Context())
	fails(t, err, function.ErrReleased)
	close(j.unblock)
	if err := errors.Join(<-running, <-background(t.Context(), kept)); err != nil {
		t.Error(err)
	}
}

func TestFunctionCallsRunSideBySideUpToTheLimit(t *testing.T) {
	const limit, calls = 1024, 1100
	j := startJob(t, 2, 1)
	h := j.instantiate(t, "Block", "/task:1", nil)
	var all []<-chan error
	for range calls {
		all = append(all, background(t.Context(), h))
	}
	for range limit {
		<-j.entered
	}
	if n := j.counted.Load(); n != limit {
		t.Errorf("%d calls run at once", n)
	}
	close(j.unblock)
	for _, done := range all {
		if err := <-done; err != nil {
			t.Fatal(err)
		}
	}
	if n := j.counted.Load(); n != calls {
		t.Errorf("the function ran %d times for %d calls", n, calls)
	}
}

func TestFunctionEveryDeviceCallsEveryOtherDuringCollectives(t *testing.T) {
	j := startJob(t, 2, 2)
	var work sync.WaitGroup
	for rank, rt := range j.devices {
		for _, target := range rt.Devices() {
			h, err := rt.Instantiate(t.Context(), "Echo", target.String(), attrsOf(tensor.TypeUint8))
			if err != nil {
				t.Fatal(err)
			}
			for i := range 4 {
				work.Go(func() { echoes(t, h, noise(4*rank+i, 1+i*30_000)) })
			}
		}
		work.Go(func() {
			for range 10 {
				x := []int{rank}
				if _, err := rondo.AllReduce(t.Context(), j.groups[rank], x, x, rondo.Sum); err != nil || x[0] != 6 {
					t.Errorf("the sum is %v: %v", x, err)
				}
			}
		})
	}
	work.Wait()
}

func TestFunctionStartRefusesBadLibraries(t *testing.T) {
	body := func(context.Context, function.Call) (tensors, error) { return nil, nil }
	x := function.Arg{Name: "x", Type: tensor.TypeBool}
	rondotest.Run(t, 1, func(_ context.Context, g *rondo.Group) error {
		for phrase, library := range map[string]function.Library{
			"no Body":                  {"F": {}},
			`"_Recv" is not a name`:    {"_Recv": {Body: body}},
			`"a;b" is not a name`:      {"F": {Body: body, Inputs: []function.Arg{{Name: "a;b", Type: tensor.TypeBool}}}},
			`"x" is used twice`:        {"F": {Body: body, Inputs: []function.Arg{x}, Outputs: []function.Arg{x}}},
			"a Type or a TypeAttr":     {"F": {Body: body, Inputs: []function.Arg{{Name: "x"}}}},
			"not among the Attrs":      {"F": {Body: body, Inputs: []function.Arg{{Name: "x", TypeAttr: "T"}}}},
			"needs a Kind":             {"F": {Body: body, Attrs: []function.Attr{{Name: "n"}}}},
			"its value of kind bool":   {"F": {Body: body, Attrs: []function.Attr{{Name: "n", Kind: function.KindInt, Default: function.Bool(true)}}}},
			"more than 256 inputs":     {"F": {Body: body, Inputs: make([]function.Arg, 257)}},
			"one of its Errors is nil": {"F": {Body: body, Errors: []error{nil}}},
		} {
			if _, err := function.Start(g, library); err == nil || !strings.Contains(err.Error(), phrase) {
				t.Errorf("got %v, want %q", err, phrase)
			}
		}
		if _, err := function.Start(nil, nil); err == nil {
			t.Error("started without a group")
		}
		_, err := function.Start(g, nil)
		if _, again := function.Start(g, nil); again == nil || !strings.Contains(again.Error(), "once for each replica") {
			t.Errorf("the second Start gave %v", again)
		}
		return err
	})
}
