package main

// #include <string.h>
// #include "bridge.h"
import "C"

import (
	"cmp"
	"fmt"

	"github.com/rondo-go/rondo/internal/collective"
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/tensor"
)

const (
	maxName    = 4096
	knownFlags = C.RONDO_REQUIRE_ALL | C.RONDO_BY_ID | C.RONDO_EQUAL_LENGTHS
)

var kinds = map[C.int32_t]collective.Kind{
	C.RONDO_ALL_REDUCE:       collective.AllReduce,
	C.RONDO_ALL_REDUCE_FUSED: collective.AllReduceFused,
	C.RONDO_REDUCE:           collective.Reduce,
	C.RONDO_SCAN:             collective.Scan,
	C.RONDO_EXCLUSIVE_SCAN:   collective.ExclusiveScan,
	C.RONDO_BARRIER:          collective.Barrier,
	C.RONDO_BROADCAST:        collective.Broadcast,
	C.RONDO_ALL_GATHER:       collective.AllGather,
	C.RONDO_GATHER:           collective.Gather,
	C.RONDO_ALL_TO_ALL:       collective.AllToAll,
	C.RONDO_SCATTER:          collective.Scatter,
	C.RONDO_REDUCE_SCATTER:   collective.ReduceScatter,
	C.RONDO_SEND:             collective.Send,
	C.RONDO_RECV:             collective.Recv,
	C.RONDO_RECV_ANY:         collective.RecvAny,
}

// ops have the names of package rondo's, so that members in Go and in C make the same calls.
var ops = map[C.int32_t]*collective.Op{
	C.RONDO_SUM:  collective.BuiltIn("sum", kernel.Sum),
	C.RONDO_PROD: collective.BuiltIn("prod", kernel.Prod),
	C.RONDO_MIN:  collective.BuiltIn("min", kernel.Min),
	C.RONDO_MAX:  collective.BuiltIn("max", kernel.Max),
	C.RONDO_MEAN: collective.BuiltIn("mean", kernel.Sum),
	C.RONDO_AND:  collective.BuiltIn("and", kernel.And),
	C.RONDO_OR:   collective.BuiltIn("or", kernel.Or),
	C.RONDO_XOR:  collective.BuiltIn("xor", kernel.Xor),
}

// A request is a rondo_call in the engine's terms. An argument that is bad is replaced by a harmless one, so that the
// call can still be made, and fail on every member.
type request struct {
	collective.Request
	entries *entries // Nil unless the call has dsts.
	refusal error    // About the first bad argument.
}

func (r *request) refuse(err error) { r.refusal = cmp.Or(r.refusal, err) }

// read takes a call of a known kind, for a group of the given size.
func (r *request) read(call *C.rondo_call, members int) {
	r.Type = tensor.TypeUint8
	if r.Kind != collective.Barrier {
		r.Type = r.typeOf("type", call._type)
	}
	r.readOptions(call)
	r.Root = int(call.root)
	r.Dst = r.buffer("dst", call.dst)
	r.Src = r.buffer("src", call.src)
	r.Parts = r.buffers("srcs", call.srcs, call.src_count)
	switch r.Kind {
	case collective.AllReduce, collective.AllReduceFused, collective.Reduce, collective.Scan, collective.ExclusiveScan, collective.ReduceScatter:
		if r.Op = ops[call.op]; r.Op == nil {
			r.refuse(fmt.Errorf("there is no op %d: give one such as RONDO_SUM", call.op))
		}
	case collective.AllGather, collective.Gather, collective.AllToAll:
		room := r.buffers("dsts", call.dsts, call.dst_count)
		if call.dsts == nil {
			room = make([][]byte, members)
		}
		r.entries = newEntries(room, r.Type.Size())
		r.Entries = r.entries
	case collective.Send, collective.Recv, collective.RecvAny:
		r.Root = int(call.peer)
		r.Tag = int(call.tag)
		if r.Kind == collective.Send {
			r.Dst = r.Src
		}
	}
}

func (r *request) readOptions(call *C.rondo_call) {
	var err error
	r.Name, err = nameOf(call.name)
	r.refuse(err)
	r.RequireAll = call.flags&C.RONDO_REQUIRE_ALL != 0 || call.size != 0
	r.ByID = call.flags&C.RONDO_BY_ID != 0
	r.EqualLengths = call.flags&C.RONDO_EQUAL_LENGTHS != 0
	if call.compress != 0 {
		r.Compress = r.typeOf("compress", call.compress)
	}
	if call.flags&^knownFlags != 0 {
		r.refuse(fmt.Errorf("flags is %#x: combine only those that rondo.h has", call.flags))
	}
	if call.timeout_ms < 0 {
		r.refuse(fmt.Errorf("timeout_ms is %d: give a time, or 0 for none", call.timeout_ms))
	}
}

func (r *request) typeOf(field string, number C.int32_t) tensor.DType {
	if number < C.RONDO_BOOL || number > C.RONDO_FLOAT64 {
		r.refuse(fmt.Errorf("%s is %d, which is no element type: give one such as RONDO_FLOAT32", field, number))
		return tensor.TypeUint8
	}
	return tensor.DType(number)
}

func (r *request) buffer(name string, b C.rondo_buffer) []byte {
	data, err := bytesOf(name, b, r.Type.Size())
	r.refuse(err)
	return data
}

func (r *request) buffers(name string, first *C.rondo_buffer, count C.size_t) [][]byte {
	list, err := listOf(name, first, count)
	r.refuse(err)
	each := make([][]byte, len(list))
	for i, b := range list {
		each[i] = r.buffer("an entry of "+name, b)
	}
	return each
}

func nameOf(name *C.char) (string, error) {
	if name != nil && C.strnlen(name, maxName+1) > maxName {
		return "", fmt.Errorf("the name is too long: it may have up to %d bytes", maxName)
	}
	return C.GoString(name), nil
}
