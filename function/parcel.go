package function

import (
	"context"
	"fmt"
	"slices"

	pb "github.com/rondo-go/rondo/messages"
	"github.com/rondo-go/rondo/tensor"
)

const (
	// inlineBudget is how many bytes of elements one message to another process
	// carries. The receiver pulls the rest over the links.
	inlineBudget = 32 << 10
	// maxDense is the size of the largest dense argument or result. The receiver
	// gets its memory from tensor.Zeros, which must allow as much.
	maxDense int64 = 4 << 30
)

// pack readies tensors for a message. Those that it offers instead of copying
// must stay unchanged until they are withdrawn.
func (p *peer) pack(r rendezvous) ([]*pb.Parcel, error) {
	var parcels []*pb.Parcel
	room := inlineBudget
	for key, t := range r {
		parcel, err := p.packOne(t, room)
		if err != nil {
			p.withdraw(parcels)
			return nil, err
		}
		parcel.Key, room = key, room-len(parcel.GetInline())
		parcels = append(parcels, parcel)
	}
	return parcels, nil
}

func (p *peer) packOne(t tensor.Tensor, room int) (*pb.Parcel, error) {
	outline, err := outlineOf(t)
	parcel := &pb.Parcel{Outline: outline}
	if err != nil || t.IsConstant() {
		return parcel, err
	}
	data, err := t.Bytes()
	switch {
	case err != nil:
	case int64(len(data)) > maxDense:
		err = fmt.Errorf("%w: a function takes and returns dense tensors of up to %d GiB, and this one has %d bytes; pass slices of it",
			tensor.ErrTooLarge, maxDense>>30, len(data))
	case len(data) <= room || p.local():
		data, err = t.Clone().Bytes()
		parcel.Elements = &pb.Parcel_Inline{Inline: data}
	default:
		parcel.Elements = &pb.Parcel_Offer{Offer: p.numbers.Add(1)}
		p.offers.put(parcel.GetOffer(), data)
	}
	return parcel, err
}

// outlineOf encodes a constant with t's type and shape: t itself, if it is one.
func outlineOf(t tensor.Tensor) ([]byte, error) {
	if t.IsConstant() {
		return t.MarshalBinary()
	}
	zero, err := tensor.Zeros(t.DType())
	if err == nil {
		t, err = tensor.Fill(zero, t.Shape()...)
	}
	if err != nil {
		return nil, err
	}
	return t.MarshalBinary()
}

// withdraw returns once nothing reads the offered elements any more.
func (p *peer) withdraw(parcels []*pb.Parcel) {
	for _, parcel := range parcels {
		if offer := parcel.GetOffer(); offer != 0 {
			p.offers.remove(offer)
		}
	}
}

// bulky reports whether parcels tie up much of their sender's memory.
func bulky(parcels []*pb.Parcel) bool {
	size := 0
	return slices.ContainsFunc(parcels, func(parcel *pb.Parcel) bool {
		size += len(parcel.GetInline())
		return size > inlineBudget || parcel.GetOffer() != 0
	})
}

func (p *peer) unpack(ctx context.Context, parcels []*pb.Parcel) (rendezvous, error) {
	r := rendezvous{}
	for _, parcel := range parcels {
		t, err := p.unpackOne(ctx, parcel)
		if err != nil {
			return nil, err
		}
		r[parcel.GetKey()] = t
	}
	return r, nil
}

func (p *peer) unpackOne(ctx context.Context, parcel *pb.Parcel) (outline tensor.Tensor, err error) {
	if err := outline.UnmarshalBinary(parcel.GetOutline()); err != nil || parcel.GetElements() == nil {
		return outline, err
	}
	data := parcel.GetInline()
	if offer := parcel.GetOffer(); offer != 0 {
		if data, err = p.pull(ctx, offer, outline); err != nil {
			return tensor.Tensor{}, err
		}
	}
	return tensor.FromBytes(outline.DType(), data, outline.Shape()...)
}
