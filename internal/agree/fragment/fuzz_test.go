package fragment

import (
	"bytes"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/rondo-go/rondo/internal/prototest"
	pb "github.com/rondo-go/rondo/messages"
)

// A part comes in pieces of any size, and is given out only if it is a message, and then as it was sent.
func FuzzFragments(f *testing.F) {
	for seed := range uint64(4) {
		part := prototest.Arbitrary(&pb.Decision{}, seed)
		part.Reference = nil
		f.Add(prototest.Encode(f, part), uint8(seed*9), int8(0))
	}
	f.Add(prototest.Encode(f, &pb.Decision{Reference: &pb.Reference{Digest: []byte("x"), Size: 1}}), uint8(3), int8(0))
	f.Add([]byte{0xff, 1}, uint8(0), int8(-1))
	f.Fuzz(func(t *testing.T, data []byte, pieceSize uint8, sizeError int8) {
		var fetches []*pb.Fetch
		c := NewCourier(2, timeout, func(_ uint64, msg *pb.Control) { fetches = append(fetches, msg.GetFetch()) })
		reference := &pb.Reference{Digest: []byte("x"), Size: uint64(len(data) + int(sizeError))}
		got := c.Receive(announce(1, &pb.Decision{Reference: reference}))
		for asked := 0; asked < len(fetches); asked++ {
			offset := fetches[asked].GetOffset()
			if offset > uint64(len(data)) || asked > len(data) {
				t.Fatalf("request %d is for the offset %d of %d bytes", asked, offset, len(data))
			}
			piece := &pb.Fragment{Digest: reference.GetDigest(), Offset: offset, Data: data[offset:min(int(offset)+int(pieceSize)+1, len(data))]}
			for range 2 {
				got = append(got, c.Receive(&pb.Control{From: 1, Body: &pb.Control_Fragment{Fragment: piece}})...)
			}
		}
		sent := &pb.Decision{}
		valid := proto.Unmarshal(data, sent) == nil && len(data) > 0
		if sizeError == 0 && (valid != (len(got) == 1) || valid && !proto.Equal(got[0].GetDecision(), sent)) {
			t.Fatalf("%v arrives as %v", sent, got)
		}
		if c.Tick(2 * timeout); len(c.transfers)+len(c.waiting) > 0 {
			t.Fatalf("after the timeout it keeps %d parts and %d messages", len(c.transfers), len(c.waiting))
		}
	})
}

// Whatever a worker asks for, it gets nothing or the bytes that lie there.
func FuzzFetch(f *testing.F) {
	part := decisionOf(maxFragment + 100)
	want := prototest.Encode(f, part)
	var sent []*pb.Control
	c := NewCourier(1, timeout, func(_ uint64, msg *pb.Control) { sent = append(sent, msg) })
	c.Send(2, announce(1, part))
	digest := sent[0].GetDecision().GetReference().GetDigest()
	for _, offset := range []uint64{0, maxFragment, uint64(len(want)), 1 << 63} {
		f.Add(digest, offset)
	}
	f.Fuzz(func(t *testing.T, asked []byte, offset uint64) {
		sent = nil
		c.Receive(&pb.Control{From: 2, Body: &pb.Control_Fetch{Fetch: &pb.Fetch{Digest: asked, Offset: offset}}})
		if exists := bytes.Equal(asked, digest) && offset < uint64(len(want)); exists != (len(sent) == 1) {
			t.Fatalf("the offset %d of %x gets %d answers", offset, asked, len(sent))
		}
		for _, answer := range sent {
			if data := answer.GetFragment().GetData(); len(data) == 0 || len(data) > maxFragment || !bytes.HasPrefix(want[offset:], data) {
				t.Fatalf("the offset %d gets %d bytes that do not lie there", offset, len(data))
			}
		}
	})
}
