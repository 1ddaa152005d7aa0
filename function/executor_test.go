package function

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/rondo-go/rondo/cluster"
	pb "github.com/rondo-go/rondo/messages"
	"github.com/rondo-go/rondo/tensor"
)

var identity = Library{"Identity": {
	Attrs:   []Attr{{Name: "T", Kind: KindType}},
	Inputs:  []Arg{{Name: "a", TypeAttr: "T"}, {Name: "b", TypeAttr: "T"}},
	Outputs: []Arg{{Name: "c", TypeAttr: "T"}, {Name: "d", TypeAttr: "T"}},
	Body:    func(_ context.Context, call Call) ([]tensor.Tensor, error) { return call.Args, nil },
}}

// runEdited runs Identity on 1 and 2, through a graph whose nodes were edited.
func runEdited(t *testing.T, edit func(nodes []*pb.FunctionNode)) (string, error) {
	name, err := cluster.ParseDevice("/job:a/replica:0/task:0/cpu:0")
	if err != nil {
		t.Fatal(err)
	}
	self := device{name: name, incarnation: 7}
	in, err := identity.instantiate("Identity", Attrs{"T": Type(tensor.TypeInt8)})
	if err != nil {
		t.Fatal(err)
	}
	graph := buildGraph(in, self)
	edit(graph.GetNodes())
	compiled, err := compile(graph, identity, self)
	if err != nil {
		return "", err
	}
	r := rendezvous{graph.SendKeys[0]: tensor.Scalar[int8](1), graph.SendKeys[1]: tensor.Scalar[int8](2)}
	err = compiled.run(t.Context(), r)
	return fmt.Sprint(r[graph.RecvKeys[0]], r[graph.RecvKeys[1]]), err
}

func TestTheGraphDecidesWhatRuns(t *testing.T) {
	for want, edit := range map[string]func([]*pb.FunctionNode){
		"1 2": func([]*pb.FunctionNode) {},
		"2 1": func(n []*pb.FunctionNode) { n[2].Inputs = []string{"_recv_b_1", "_recv_a_0"} },
		"2 2": func(n []*pb.FunctionNode) { n[3].Inputs = []string{"Identity:1"} },
		"1 1": func(n []*pb.FunctionNode) { n[4].Inputs = []string{"_recv_a_0"} },
	} {
		if got, err := runEdited(t, edit); got != want || err != nil {
			t.Errorf("got %s, want %s: %v", got, want, err)
		}
	}
}

func TestUnsoundGraphsAreRefused(t *testing.T) {
	for phrase, c := range map[string]struct {
		want error
		edit func([]*pb.FunctionNode)
	}{
		"instead of 0000000000000008": {ErrDeviceLost, func(n []*pb.FunctionNode) { n[0].Attrs[attrIncarnation] = Int(8).encode() }},
		"placed on /cpu:1":            {ErrInvalidArgument, func(n []*pb.FunctionNode) { n[2].Device = "/cpu:1" }},
		`"Other"`:                     {ErrUnknownFunction, func(n []*pb.FunctionNode) { n[2].Op = "Other" }},
		"the output Identity:2":       {ErrInvalidArgument, func(n []*pb.FunctionNode) { n[4].Inputs = []string{"Identity:2"} }},
		"results is 0":                {ErrInvalidArgument, func(n []*pb.FunctionNode) { n[4].Inputs = nil }},
		"argument a is bool":          {ErrInvalidArgument, func(n []*pb.FunctionNode) { n[0].Attrs[attrRecvType] = Type(tensor.TypeBool).encode() }},
		"sent under the key":          {ErrInvalidArgument, func(n []*pb.FunctionNode) { n[0].Attrs[attrTensor] = String("z").encode() }},
	} {
		if _, err := runEdited(t, c.edit); !errors.Is(err, c.want) || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want %v with %s", err, c.want, phrase)
		}
	}
}
