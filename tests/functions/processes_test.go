package functions_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/function"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/tests/internal/scale"
)

const targetDevice = "/job:localhost/replica:0/task:1/cpu:0"

// process is the replica of a real worker.
type process struct {
	*function.Runtime
	probe *libraryProbe
	g     *rondo.Group
	args  []string
}

// role registers a worker that plays one part in a test.
func role(name string, play func(context.Context, process) error) procs.Command {
	return procs.Register("function-"+name, func(args []string) error {
		return rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) (err error) {
			if g.Rank() < 0 {
				if _, err := rondo.Sync(ctx, g, nil); err != nil {
					return err
				}
			}
			p := process{probe: newProbe(), g: g, args: args}
			if p.Runtime, err = function.Start(g, p.probe.library()); err != nil {
				return err
			}
			return play(ctx, p)
		})
	})
}

// call instantiates a function on the other worker, and runs it once.
func (p process) call(ctx context.Context, name string, attrs function.Attrs, args ...tensor.Tensor) (tensors, error) {
	h, err := p.Instantiate(ctx, name, targetDevice, attrs)
	if err != nil {
		return nil, err
	}
	defer h.Release()
	return h.Run(ctx, args...)
}

// pair returns a way to start each of the two tasks of job localhost.
func pair(t *testing.T, env ...string) func(task int, role procs.Command) *procs.Process {
	env = append(env, "DTENSOR_JOB_NAME=localhost", "DTENSOR_JOBS="+procs.Address(t)+","+procs.Address(t))
	return func(task int, role procs.Command) *procs.Process {
		return procs.Start(t, role, append([]string{fmt.Sprint("DTENSOR_CLIENT_ID=", task)}, env...)...)
	}
}

var serverWorker = role("server", func(ctx context.Context, p process) error {
	go func() {
		for {
			select {
			case <-p.probe.entered:
				fmt.Println("entered")
			case <-ctx.Done():
				return
			}
		}
	}()
	return p.Serve(ctx)
})

var tour = role("tour", func(ctx context.Context, p process) error {
	up, down := tensor.Vector[float32](1, 2, 3, 4), tensor.Vector[float32](4, 3, 2, 1)
	fmt.Println(p.call(ctx, "Misbehave", function.Attrs{"how": function.String("panic")}))
	fmt.Println(p.call(ctx, "Pid", nil))
	fmt.Println(p.call(ctx, "XTimesTwoInt32", nil, tensor.Vector[int32](1, 2, 3, 4)))
	fmt.Println(p.call(ctx, "Swap", attrsOf(tensor.TypeFloat32), up, down))
	echo, err := p.Instantiate(ctx, "Echo", targetDevice, attrsOf(tensor.TypeUint8))
	if err != nil {
		return err
	}
	var calls errgroup.Group
	for i, size := range []int{1, 100, 40_000, 300_000, 1 << 20, 9<<20 + 1} {
		x := tensors{noise(i, size)}
		calls.Go(func() error { return expect(ctx, echo, x, x) })
	}
	return calls.Wait()
})

func TestFunctionsRunInAnotherProcess(t *testing.T) {
	for _, transport := range []string{"auto", "tcp", "remoting"} {
		t.Run(transport, func(t *testing.T) {
			start := pair(t, "RONDO_TRANSPORT="+transport)
			caller, server := start(0, tour), start(1, serverWorker)
			caller.Await(`Misbehave on /job:localhost/replica:0/task:1/device:CPU:0: panic: out of cheese`)
			caller.Await(fmt.Sprintf(`^\[%d\] <nil>$`, server.Pid))
			caller.Await(`^\[\[2 4 6 8\]\] <nil>$`)
			caller.Await(`^\[\[4 3 2 1\] \[1 2 3 4\]\] <nil>$`)
			caller.Succeeds()
			server.Succeeds()
		})
	}
}

var giantsWorker = role("giants", func(ctx context.Context, p process) error {
	for _, c := range giantCases {
		giant, err := c.make()
		if err != nil {
			return err
		}
		got, err := p.call(ctx, "Echo", attrsOf(giant.DType()), giant)
		if err != nil || !got[0].IsConstant() || !got[0].Equal(giant) {
			return fmt.Errorf("%v came back as %v: %w", giant, got, err)
		}
	}
	giant, _ := tensor.Constant[int32](1, giantShape...)
	if _, err := p.call(ctx, "XTimesTwoInt32", nil, giant); !errors.Is(err, tensor.ErrTooLarge) {
		return fmt.Errorf("expanding it there gave: %w", err)
	}
	var memory runtime.MemStats
	if runtime.ReadMemStats(&memory); memory.TotalAlloc > 100<<20 {
		return fmt.Errorf("allocated %d bytes", memory.TotalAlloc)
	}
	return nil
})

func TestFunctionKeepsGiantConstantsAsOneValue(t *testing.T) {
	start := pair(t)
	caller, server := start(0, giantsWorker), start(1, serverWorker)
	caller.Succeeds()
	server.Succeeds()
}

var outlivesTarget = role("outlives-target", func(ctx context.Context, p process) error {
	h, err := p.Instantiate(ctx, "Block", targetDevice, nil)
	if err != nil {
		return err
	}
	_, err = h.Run(ctx)
	fmt.Println("during the call:", errors.Is(err, function.ErrDeviceLost), err)
	for joined := false; !joined; time.Sleep(5 * time.Millisecond) {
		result, err := rondo.Sync(ctx, p.g, nil)
		if err != nil {
			return err
		}
		joined = len(result.Joined) > 0
	}
	_, err = h.Run(ctx)
	fmt.Println("after the restart:", errors.Is(err, function.ErrDeviceLost), err)
	fmt.Println(p.call(ctx, "Pid", nil))
	x := noise(0, 1<<20)
	if got, err := p.call(ctx, "Echo", attrsOf(tensor.TypeUint8), x); err != nil || !got[0].Equal(x) {
		return fmt.Errorf("the echo is %v: %w", got, err)
	}
	return nil
})

func TestFunctionTargetIsKilledAndRestarted(t *testing.T) {
	start := pair(t)
	caller, server := start(0, outlivesTarget), start(1, serverWorker)
	server.Await("entered")
	server.Kill()
	caller.Await(`during the call: true .*task:1/device:CPU:0 has died`)
	server = start(1, serverWorker)
	if m := caller.Await(`after the restart: true .*was restarted, and its incarnation is (\w+) instead of (\w+); instantiate`); m[1] == m[2] {
		t.Errorf("both incarnations are %s", m[1])
	}
	caller.Await(fmt.Sprintf(`^\[%d\] <nil>$`, server.Pid))
	caller.Succeeds()
	server.Succeeds()
}

var doomedCaller = role("doomed-caller", func(ctx context.Context, p process) error {
	first, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		_, _ = fmt.Fscanln(os.Stdin)
	}()
	if _, err := p.call(first, "Block", nil); !errors.Is(err, context.Canceled) {
		return fmt.Errorf("the cancelled call gave: %w", err)
	}
	_, err := p.call(ctx, "Block", nil)
	return err
})

var outlivesCaller = role("outlives-caller", func(ctx context.Context, p process) error {
	for call := range 2 {
		<-p.probe.entered
		if err := await(ctx, func() bool { return p.Handles() == 1 }); err != nil {
			return err
		}
		fmt.Println("entered call", call)
		<-p.probe.cancelled
	}
	return await(ctx, func() bool { return p.Handles() == 0 })
})

func TestFunctionCallerCancelsAndThenIsKilled(t *testing.T) {
	start := pair(t)
	caller, server := start(0, doomedCaller), start(1, outlivesCaller)
	server.Await("entered call 0")
	caller.Send("")
	server.Await("entered call 1")
	caller.Kill()
	server.Succeeds()
}

var heavy = role("heavy", func(ctx context.Context, p process) error {
	mib, _ := strconv.Atoi(p.args[0])
	x := noise(0, mib<<20)
	began := time.Now()
	got, err := p.call(ctx, "Echo", attrsOf(tensor.TypeUint8), x)
	fmt.Println(mib, "MiB there and back in", time.Since(began))
	if err == nil && !got[0].Equal(x) {
		return errors.New("the tensor came back changed")
	}
	return err
})

func TestFunctionMovesHundredsOfMiB(t *testing.T) {
	if !*scale.Long {
		t.Skip("needs -long")
	}
	for _, transport := range []string{"auto", "tcp", "remoting"} {
		t.Run(transport, func(t *testing.T) {
			start := pair(t, "RONDO_TRANSPORT="+transport)
			caller, server := start(0, heavy.With("512")), start(1, serverWorker)
			t.Log(caller.Succeeds())
			server.Succeeds()
		})
	}
}

func TestFunctionsExample(t *testing.T) {
	run := procs.Build(t, "cmd/rondo").With("run", "-n", "2", "--").With(procs.Build(t, "examples/functions")...)
	p := procs.Start(t, run)
	p.Await(`XTimesTwoInt32 on /job:worker/replica:0/task:1/device:CPU:0: \[2 4 6 8\]$`)
	p.Await(`Swap on /job:worker/replica:0/task:1/device:CPU:0: \[4 3 2 1\] \[1 2 3 4\]$`)
	p.Succeeds()
}

var callerOrServer = role("caller-or-server", func(ctx context.Context, p process) error {
	if p.g.Rank() > 0 {
		return p.Serve(ctx)
	}
	results, err := p.call(ctx, "XTimesTwoInt32", nil, tensor.Vector[int32](1, 2, 3, 4))
	fmt.Println(results)
	return err
})

func TestFunctionReachesJobLocalhostUnderRondoRun(t *testing.T) {
	p := procs.Start(t, procs.Build(t, "cmd/rondo").With("run", "-n", "2", "--device-job", "localhost", "--").With(callerOrServer...))
	p.Await(`\[\[2 4 6 8\]\]$`)
	p.Succeeds()
}
