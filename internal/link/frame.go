package link

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/rondo-go/rondo/internal/pool"
	pb "github.com/rondo-go/rondo/messages"
)

// MaxPayload is the most that one frame may carry.
const MaxPayload = 768 << 10

// Header is a [pb.Chunk] without its payload.
type Header struct {
	Group, Epoch, Call, Signature uint64
	From, To, Slot, Block         uint32
	size                          uint32
}

// StageShift is where a header's Slot holds the stage of the call.
const StageShift = 24

// Key names the run that a frame belongs to: one stage of one attempt at a call.
type Key struct {
	Group, Epoch, Call uint64
	Stage              uint32
}

// Key returns the run that the frame belongs to.
func (h *Header) Key() Key { return Key{h.Group, h.Epoch, h.Call, h.Slot >> StageShift} }

// Frame is a chunk that has arrived. Its receiver may use the payload only while it handles the frame, unless it calls Keep.
type Frame struct {
	Header
	Payload []byte
	// Loan, if set, stands for the payload, which is still in its sender's buffer.
	Loan *Loan
	// Placed says that the payload is already where [Receiver.Place] wanted it.
	Placed bool

	pooled bool // The payload is from the pool, and belongs to the frame.
}

// Keep returns a frame that owns its payload until Free.
func (f *Frame) Keep(p *pool.Pool) Frame {
	kept := *f
	if !f.pooled {
		kept.Payload = p.Clone(f.Payload)
		kept.pooled = true
	}
	f.pooled = false
	return kept
}

// Free gives back the payload, if the frame owns it.
func (f *Frame) Free(p *pool.Pool) {
	if f.pooled {
		p.Put(f.Payload)
		f.pooled = false
	}
}

// On a TCP lane a header is encoded as a Chunk with all its fixed-width fields present and
// in order: each is a tag byte and a little-endian value.
const (
	wideFields   = 4
	narrowFields = 5
	headerSize   = wideFields*9 + narrowFields*5

	fixed64Tag = 1
	fixed32Tag = 5
)

func (h *Header) encode(b *[headerSize]byte) {
	for i, v := range [wideFields]uint64{h.Group, h.Epoch, h.Call, h.Signature} {
		b[i*9] = byte(i+1)<<3 | fixed64Tag
		binary.LittleEndian.PutUint64(b[i*9+1:], v)
	}
	for i, v := range [narrowFields]uint32{h.From, h.To, h.Slot, h.Block, h.size} {
		b[wideFields*9+i*5] = byte(wideFields+i+1)<<3 | fixed32Tag
		binary.LittleEndian.PutUint32(b[wideFields*9+i*5+1:], v)
	}
}

var errMalformed = errors.New("malformed frame")

func (h *Header) decode(b *[headerSize]byte) error {
	var stray byte
	wide := func(i int) uint64 {
		stray |= b[i*9] ^ (byte(i+1)<<3 | fixed64Tag)
		return binary.LittleEndian.Uint64(b[i*9+1:])
	}
	narrow := func(i int) uint32 {
		stray |= b[wideFields*9+i*5] ^ (byte(wideFields+i+1)<<3 | fixed32Tag)
		return binary.LittleEndian.Uint32(b[wideFields*9+i*5+1:])
	}
	*h = Header{wide(0), wide(1), wide(2), wide(3), narrow(0), narrow(1), narrow(2), narrow(3), narrow(4)}
	if stray != 0 {
		return errMalformed
	}
	return h.checkSize()
}

func (h *Header) checkSize() error {
	if h.size > MaxPayload {
		return fmt.Errorf("%w: a payload of %d bytes is over the limit of %d", errMalformed, h.size, MaxPayload)
	}
	return nil
}

func (h *Header) chunk(payload []byte) *pb.Chunk {
	return &pb.Chunk{
		Group: h.Group, Epoch: h.Epoch, Call: h.Call, Signature: h.Signature,
		From: h.From, To: h.To, Slot: h.Slot, Block: h.Block, Size: h.size, Payload: payload,
	}
}

func frameOf(c *pb.Chunk) Frame {
	return Frame{Payload: c.GetPayload(), Header: Header{
		c.GetGroup(), c.GetEpoch(), c.GetCall(), c.GetSignature(),
		c.GetFrom(), c.GetTo(), c.GetSlot(), c.GetBlock(), c.GetSize(),
	}}
}
