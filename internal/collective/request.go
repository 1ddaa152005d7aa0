// Package collective turns an untyped request into a call: it checks the arguments, works out what all members must agree
// on, and plans each stage for the members that remain. The typed API of package rondo is a thin layer over it, and
// documents what each call does.
package collective

import (
	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/topology"
)

// A Request is the arguments of one call. Each kind reads only the fields that it has a use for.
type Request struct {
	Shape
	// A broadcast or a transfer has its one buffer in Dst.
	Dst, Src []byte
	// Parts are the buffers of a fused all-reduce, or what an all-to-all sends to each rank.
	Parts [][]byte
	// Entries receive a gather or an all-to-all.
	Entries Entries
}

// A Shape is a request without its memory. It is comparable.
type Shape struct {
	Kind Kind
	Type tensor.DType
	Op   *Op
	// Root is the rank of the root, or of a transfer's peer. With ByID it is a replica's ID.
	Root int
	Tag  int
	Options
}

// Options are what a caller may add to any call.
type Options struct {
	Name         string
	RequireAll   bool
	ByID         bool
	EqualLengths bool
	Algorithm    topology.Algorithm
	Compress     tensor.DType
	Balanced     bool
	// CanCompute points to its function, so that options stay comparable.
	CanCompute *func(shard int) bool
}

// A Result says who took part in a call, by replica ID. Its slices are read-only.
type Result struct {
	Epoch                      uint64
	Contributors, Lost, Joined []uint32
}

// prepare sets a new call up for a request.
func (c *Call) prepare(req *Request) {
	switch req.Kind {
	case AllReduce:
		c.allReduce(req)
	case AllReduceFused:
		c.allReduceFused(req)
	case Reduce:
		c.reduce(req)
	case Scan, ExclusiveScan:
		c.scan(req)
	case Barrier:
		c.barrier()
	case Broadcast:
		c.setRoot(req.Root)
		c.broadcast(req.Type, req.Dst)
	case AllGather, Gather, AllToAll:
		c.exchange(req)
	case Scatter, ReduceScatter:
		c.scatter(req)
	case Send, Recv, RecvAny, PipeSend, PipeRecv:
		c.transfer(req)
	default:
		c.refuseLocally(invalidf("rondo: there is no call of kind %d", req.Kind))
	}
}

// self returns the ID of the replica that a team belongs to.
func self(team *agree.Team) uint32 { return team.Members[team.Rank] }
