package mesh

import (
	"slices"
	"sync"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
)

// codec is gRPC's protobuf codec with a pool that suits chunks. gRPC's own would
// zero a whole MiB for every message over 32 KiB, at both ends.
type codec struct{}

func (codec) Name() string { return "proto" }

func (codec) Marshal(v any) (mem.BufferSlice, error) {
	m := v.(proto.Message)
	size := proto.Size(m)
	if mem.IsBelowBufferPoolingThreshold(size) { // gRPC would not give the buffer back.
		data, err := proto.Marshal(m)
		return mem.BufferSlice{mem.SliceBuffer(data)}, err
	}
	buf := buffers.Get(size)
	_, err := proto.MarshalOptions{UseCachedSize: true}.MarshalAppend((*buf)[:0], m)
	return mem.BufferSlice{mem.NewBuffer(buf, buffers)}, err
}

func (codec) Unmarshal(data mem.BufferSlice, v any) error {
	buf := data.MaterializeToBuffer(buffers)
	defer buf.Free()
	return proto.Unmarshal(buf.ReadOnlyData(), v.(proto.Message))
}

// dirtyPool is a mem.BufferPool for users that overwrite all that they get.
type dirtyPool struct{ free sync.Pool }

var buffers = &dirtyPool{sync.Pool{New: func() any { return new([]byte) }}}

func (p *dirtyPool) Get(size int) *[]byte {
	buf := p.free.Get().(*[]byte)
	*buf = slices.Grow((*buf)[:0], size)[:size]
	return buf
}

func (p *dirtyPool) Put(buf *[]byte) { p.free.Put(buf) }
