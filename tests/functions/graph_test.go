package functions_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/function"
	pb "github.com/rondo-go/rondo/messages"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

func TestFunctionGraphOfSwap(t *testing.T) {
	const target = "/job:a/replica:0/task:0/device:CPU:0"
	t.Setenv("DTENSOR_JOBS", procs.Address(t))
	t.Setenv("DTENSOR_JOB_NAME", "a")
	graphs := make([]*pb.FunctionGraph, 2) // of two lives of the device
	for i := range graphs {
		err := rondo.Run(t.Context(), func(ctx context.Context, g *rondo.Group) error {
			rt, err := function.Start(g, newProbe().library())
			if err != nil {
				return err
			}
			h, err := rt.Instantiate(ctx, "Swap", target, attrsOf(tensor.TypeFloat32))
			if err == nil {
				graphs[i] = h.Graph()
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}

	incarnation := graphs[0].GetNodes()[0].GetAttrs()["send_device_incarnation"].GetInt()
	want := graphOfSwap(target, incarnation)
	if diff := cmp.Diff(want, graphs[0], protocmp.Transform()); diff != "" {
		t.Errorf("the graph (-want +got):\n%s", diff)
	}
	if incarnation == 0 || slices.Contains(graphs[1].GetSendKeys(), want.GetSendKeys()[0]) {
		t.Errorf("two lives of the device share the incarnation %x", incarnation)
	}
}

func TestFunctionGraphWithNoJob(t *testing.T) {
	library, attrs := newProbe().library(), attrsOf(tensor.TypeFloat32)
	want := graphOfSwap("/job:a/replica:0/task:0/device:CPU:0", 0)
	for _, target := range []string{"/job:a/replica:0/task:0/device:CPU:0", "/job:a/replica:0/task:0/cpu:0"} {
		got, err := library.Graph("Swap", target, attrs)
		if diff := cmp.Diff(want, got, protocmp.Transform()); err != nil || diff != "" {
			t.Errorf("the graph for %s: %v (-want +got):\n%s", target, err, diff)
		}
	}
	for target, phrase := range map[string]string{"": "full name", "/task:1": "full name", "/job:a/replica:0/task:0/gpu:0": "CPUs"} {
		_, err := library.Graph("Swap", target, attrs)
		fails(t, err, function.ErrUnknownDevice, phrase)
	}
	_, err := library.Graph("Nothing", targetDevice, nil)
	fails(t, err, function.ErrUnknownFunction)
	_, err = library.Graph("Swap", targetDevice, nil)
	fails(t, err, function.ErrInvalidArgument, "T is missing")
}

func graphOfSwap(target string, incarnation int64) *pb.FunctionGraph {
	type attrs = map[string]*pb.FunctionAttr
	text := func(s string) *pb.FunctionAttr {
		return &pb.FunctionAttr{Value: &pb.FunctionAttr_Text{Text: []byte(s)}}
	}
	float := &pb.FunctionAttr{Value: &pb.FunctionAttr_Type{Type: uint32(tensor.TypeFloat32)}}
	edge := func(name, op, typeAttr, tensorName string, inputs ...string) *pb.FunctionNode {
		return &pb.FunctionNode{Name: name, Op: op, Inputs: inputs, Device: target, Attrs: attrs{
			typeAttr: float, "tensor_name": text(tensorName), "send_device": text(target), "recv_device": text(target),
			"send_device_incarnation": {Value: &pb.FunctionAttr_Int{Int: incarnation}},
			"client_terminated":       {Value: &pb.FunctionAttr_Flag{Flag: true}},
		}}
	}
	key := func(name string) string {
		return fmt.Sprintf("%s;%016x;%[1]s;%[3]s", target, uint64(incarnation), name)
	}
	return &pb.FunctionGraph{
		Nodes: []*pb.FunctionNode{
			edge("_recv_i0_0", "_Recv", "tensor_type", "i0"),
			edge("_recv_i1_1", "_Recv", "tensor_type", "i1"),
			{Name: "Swap", Op: "Swap", Inputs: []string{"_recv_i0_0", "_recv_i1_1"}, Device: target, Attrs: attrs{"T": float, "_target": text(target)}},
			edge("_send_o0_0", "_Send", "T", "o0", "Swap"),
			edge("_send_o1_1", "_Send", "T", "o1", "Swap:1"),
		},
		SendKeys: []string{key("i0"), key("i1")},
		RecvKeys: []string{key("o0"), key("o1")},
	}
}
