package function

import (
	"context"
	"fmt"

	pb "github.com/rondo-go/rondo/messages"
	"github.com/rondo-go/rondo/tensor"
)

// rendezvous is where the tensors of one run change hands, by key.
type rendezvous map[string]tensor.Tensor

// A program is a graph that was checked and is ready to run, also concurrently.
type program []step

// A step is a node. The outputs of all steps are numbered in order.
type step struct {
	inputs  []int
	outputs []tensor.DType
	run     func(ctx context.Context, r rendezvous, inputs []tensor.Tensor) ([]tensor.Tensor, error)
}

func (p program) run(ctx context.Context, r rendezvous) error {
	var values []tensor.Tensor
	for _, s := range p {
		if err := ctx.Err(); err != nil {
			return err
		}
		inputs := make([]tensor.Tensor, len(s.inputs))
		for i, port := range s.inputs {
			inputs[i] = values[port]
		}
		outputs, err := s.run(ctx, r, inputs)
		if err != nil {
			return err
		}
		values = append(values, outputs...)
	}
	return nil
}

// compiler turns a graph into a program for one device.
type compiler struct {
	library Library
	self    device
	ports   map[string]int
	types   []tensor.DType // by port
}

func compile(graph *pb.FunctionGraph, library Library, self device) (program, error) {
	c := compiler{library: library, self: self, ports: map[string]int{}}
	var p program
	for _, node := range graph.GetNodes() {
		s, err := c.step(node)
		if err != nil {
			return nil, fmt.Errorf("%w (at node %s on %v)", err, node.GetName(), self.name)
		}
		for i, dtype := range s.outputs {
			c.ports[portName(node, i)], c.types = len(c.types), append(c.types, dtype)
		}
		p = append(p, s)
	}
	return p, nil
}

func (c *compiler) step(node *pb.FunctionNode) (s step, err error) {
	if node.GetDevice() != c.self.name.String() {
		return s, fmt.Errorf("%w: the node is placed on %s", ErrInvalidArgument, node.GetDevice())
	}
	var inputs []int
	var types []tensor.DType
	for _, name := range node.GetInputs() {
		port, ok := c.ports[name]
		if !ok {
			return s, fmt.Errorf("%w: no earlier node has the output %s", ErrInvalidArgument, name)
		}
		inputs, types = append(inputs, port), append(types, c.types[port])
	}
	switch node.GetOp() {
	case opRecv:
		s, err = c.recv(node)
	case opSend:
		s, err = c.send(node, types)
	default:
		s, err = c.call(node, types)
	}
	s.inputs = inputs
	return s, err
}

func (c *compiler) recv(node *pb.FunctionNode) (step, error) {
	key, err := c.key(node)
	dtype := attrsOf(node)[attrRecvType].Type()
	run := func(_ context.Context, r rendezvous, _ []tensor.Tensor) ([]tensor.Tensor, error) {
		t, ok := r[key]
		if !ok || t.DType() != dtype {
			return nil, fmt.Errorf("%w: no %v tensor was sent under the key %s", ErrInvalidArgument, dtype, key)
		}
		delete(r, key)
		return []tensor.Tensor{t}, nil
	}
	return step{outputs: []tensor.DType{dtype}, run: run}, err
}

func (c *compiler) send(node *pb.FunctionNode, types []tensor.DType) (step, error) {
	attrs := attrsOf(node)
	if err := fit(types, []Arg{{Name: attrs[attrTensor].String(), Type: attrs[attrSendType].Type()}}, "result"); err != nil {
		return step{}, fmt.Errorf("%w: %w", ErrInvalidArgument, err)
	}
	key, err := c.key(node)
	run := func(_ context.Context, r rendezvous, inputs []tensor.Tensor) ([]tensor.Tensor, error) {
		r[key] = inputs[0]
		return nil, nil
	}
	return step{run: run}, err
}

func (c *compiler) call(node *pb.FunctionNode, types []tensor.DType) (step, error) {
	attrs := attrsOf(node)
	delete(attrs, attrTarget)
	in, err := c.library.instantiate(node.GetOp(), attrs)
	if err != nil {
		return step{}, err
	}
	on := c.self.name
	s := step{run: func(ctx context.Context, _ rendezvous, inputs []tensor.Tensor) ([]tensor.Tensor, error) {
		return in.call(ctx, on, inputs)
	}}
	for _, arg := range in.Outputs {
		s.outputs = append(s.outputs, arg.Type)
	}
	return s, in.checkArguments(types)
}

// key returns a node's rendezvous key, if it is for this life of the device.
func (c *compiler) key(node *pb.FunctionNode) (string, error) {
	if meant := uint64(attrsOf(node)[attrIncarnation].Int()); meant != c.self.incarnation {
		return "", restarted(c.self, meant)
	}
	return rendezvousKey(node), nil
}
