package function

import (
	"fmt"
	"maps"

	pb "github.com/rondo-go/rondo/messages"
)

// The ops and attributes of a graph, under TensorFlow's names.
const (
	opRecv = "_Recv"
	opSend = "_Send"

	attrRecvType    = "tensor_type"
	attrSendType    = "T"
	attrTensor      = "tensor_name"
	attrSendDevice  = "send_device"
	attrRecvDevice  = "recv_device"
	attrIncarnation = "send_device_incarnation"
	attrClient      = "client_terminated"
	attrTarget      = "_target"
)

// Graph returns the graph that [Runtime.Instantiate] would send to a device, with
// no job running. The target is a full name, since there is no job to complete
// it. The incarnation in the graph is 0, since only a running device has one.
func (l Library) Graph(name, target string, attrs Attrs) (*pb.FunctionGraph, error) {
	if err := l.check(); err != nil {
		return nil, err
	}
	in, err := l.instantiate(name, attrs)
	if err != nil {
		return nil, err
	}
	d, err := parseTarget(target)
	if err != nil {
		return nil, err
	}
	task, _ := d.Task()
	index, _ := d.Index()
	if d.String() != fmt.Sprintf("/job:%s/replica:0/task:%d/device:CPU:%d", d.Job(), task, index) {
		return nil, fmt.Errorf("%w %.128q: with no job running, give a full name with replica 0, such as /job:worker/replica:0/task:1/device:CPU:0", ErrUnknownDevice, target)
	}
	return buildGraph(in, device{name: d}), nil
}

// buildGraph returns the graph that receives a function's arguments on a
// device, calls it, and sends its results.
func buildGraph(in *instance, target device) *pb.FunctionGraph {
	graph := &pb.FunctionGraph{}
	call := newNode(in.name, in.name, target, in.values, Attrs{attrTarget: String(target.name.String())})
	for i, arg := range in.Inputs {
		recv := newNode(fmt.Sprintf("_recv_%s_%d", arg.Name, i), opRecv, target,
			edgeAttrs(arg, target), Attrs{attrRecvType: Type(arg.Type)})
		call.Inputs = append(call.Inputs, recv.GetName())
		graph.Nodes, graph.SendKeys = append(graph.Nodes, recv), append(graph.SendKeys, rendezvousKey(recv))
	}
	graph.Nodes = append(graph.Nodes, call)
	for i, arg := range in.Outputs {
		send := newNode(fmt.Sprintf("_send_%s_%d", arg.Name, i), opSend, target,
			edgeAttrs(arg, target), Attrs{attrSendType: Type(arg.Type)})
		send.Inputs = []string{portName(call, i)}
		graph.Nodes, graph.RecvKeys = append(graph.Nodes, send), append(graph.RecvKeys, rendezvousKey(send))
	}
	return graph
}

// edgeAttrs are what receive and send nodes have in common. Both ends are the
// target: the caller reaches into its rendezvous, and has no node of its own.
func edgeAttrs(arg Arg, target device) Attrs {
	name := String(target.name.String())
	return Attrs{
		attrTensor: String(arg.Name), attrSendDevice: name, attrRecvDevice: name,
		attrIncarnation: Int(int64(target.incarnation)), attrClient: Bool(true),
	}
}

func newNode(name, op string, on device, common, own Attrs) *pb.FunctionNode {
	node := &pb.FunctionNode{Name: name, Op: op, Device: on.name.String(), Attrs: map[string]*pb.FunctionAttr{}}
	maps.Copy(own, common)
	for name, v := range own {
		node.Attrs[name] = v.encode()
	}
	return node
}

func attrsOf(node *pb.FunctionNode) Attrs {
	attrs := Attrs{}
	for name, attr := range node.GetAttrs() {
		attrs[name] = decodeValue(attr)
	}
	return attrs
}

// portName is how other nodes refer to an output of a node.
func portName(node *pb.FunctionNode, output int) string {
	if output == 0 {
		return node.GetName()
	}
	return fmt.Sprintf("%s:%d", node.GetName(), output)
}

// rendezvousKey names the tensor that a receive or send node passes.
func rendezvousKey(node *pb.FunctionNode) string {
	a := attrsOf(node)
	return fmt.Sprintf("%s;%016x;%s;%s",
		a[attrSendDevice].String(), uint64(a[attrIncarnation].Int()), a[attrRecvDevice].String(), a[attrTensor].String())
}
