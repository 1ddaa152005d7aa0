package function

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rondo-go/rondo/cluster"
	pb "github.com/rondo-go/rondo/messages"
	"github.com/rondo-go/rondo/tensor"
)

// A Handle is a function instantiated on a device. It is safe for concurrent use.
type Handle struct {
	target   *peer
	number   uint64
	instance *instance
	graph    *pb.FunctionGraph
	released atomic.Bool
}

// Instantiate gives the named function its attributes and readies it on the
// target device, waiting for that device to call [Start] if it has not yet.
//
// The target may be a partial name, such as /task:1. It then means the first
// device that fits, looking at the caller's own, then its worker's, then those
// of its job, and then all. So the empty name is the caller's own device.
func (rt *Runtime) Instantiate(ctx context.Context, name, target string, attrs Attrs) (*Handle, error) {
	if err := context.Cause(rt.replica.Context()); err != nil {
		return nil, err
	}
	in, err := rt.library.instantiate(name, attrs)
	if err != nil {
		return nil, err
	}
	dev, err := rt.devices().resolve(target, rt.self)
	if err != nil {
		return nil, err
	}
	p := rt.peer(dev.replica)
	if p == nil {
		return nil, rt.devices().lost(dev)
	}
	h := &Handle{target: p, number: p.numbers.Add(1), instance: in, graph: buildGraph(in, dev)}
	request := &pb.FunctionRequest{Body: &pb.FunctionRequest_Instantiate_{
		Instantiate: &pb.FunctionRequest_Instantiate{Handle: h.number, Graph: h.graph},
	}}
	defer h.warnIfSlow().Stop()
	if err := p.do(ctx, exchange{request: request, undo: h.releaseRequest()}); err != nil {
		return nil, err
	}
	return h, nil
}

func (h *Handle) warnIfSlow() *time.Timer {
	w := h.target.rt.replica.Worker()
	return time.AfterFunc(w.StallWarning, func() {
		w.Logger.Warn("rondo: a function is waiting to be instantiated; has its target called function.Start?",
			"function", h.instance.name, "target", h.Device().String(), "waited", w.StallWarning)
	})
}

// Run calls the function once and returns its results. Arguments and results
// are passed by value, on every device alike, and a constant stays a constant.
// The arguments must not change until Run returns.
//
// When ctx ends, Run returns at once and the function's context ends too. One
// device has up to 1,024 calls open at another; more wait for their turn.
func (h *Handle) Run(ctx context.Context, args ...tensor.Tensor) (results []tensor.Tensor, err error) {
	if h.released.Load() {
		return nil, fmt.Errorf("%w: instantiate %s again", ErrReleased, h.instance.name)
	}
	if err := h.instance.checkArguments(typesOf(args)); err != nil {
		return nil, err
	}
	sent := rendezvous{}
	for i, key := range h.graph.GetSendKeys() {
		sent[key] = args[i]
	}
	parcels, err := h.target.pack(sent)
	if err != nil {
		return nil, err
	}
	defer h.target.withdraw(parcels)
	request := &pb.FunctionRequest{Body: &pb.FunctionRequest_Run_{Run: &pb.FunctionRequest_Run{Handle: h.number, Arguments: parcels}}}
	err = h.target.do(ctx, exchange{request: request, use: func(parcels []*pb.Parcel) (err error) {
		results, err = h.receive(ctx, parcels)
		return err
	}})
	return results, err
}

func (h *Handle) receive(ctx context.Context, parcels []*pb.Parcel) ([]tensor.Tensor, error) {
	received, err := h.target.unpack(ctx, parcels)
	if err != nil {
		return nil, err
	}
	var results []tensor.Tensor
	for _, key := range h.graph.GetRecvKeys() {
		results = append(results, received[key])
	}
	return results, nil
}

// Release frees the function on its device, in the background. A run that is
// under way either completes or fails with [ErrReleased], as later ones do.
// Releasing twice does nothing. The handles of a caller that dies or leaves the
// job are freed without it.
func (h *Handle) Release() {
	if !h.released.Swap(true) {
		go func() {
			_ = h.target.do(context.Background(), exchange{request: h.releaseRequest()}) // It fails only if a device is gone.
		}()
	}
}

func (h *Handle) releaseRequest() *pb.FunctionRequest {
	return &pb.FunctionRequest{Body: &pb.FunctionRequest_Release_{Release: &pb.FunctionRequest_Release{Handle: h.number}}}
}

// Device returns the full name of the target.
func (h *Handle) Device() cluster.Device { return h.target.name }

// Graph returns a copy of the graph that the target executes, for inspection:
// a receive node for each input, the call, and a send node for each output.
func (h *Handle) Graph() *pb.FunctionGraph { return proto.CloneOf(h.graph) }
