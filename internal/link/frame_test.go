package link

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/rondo-go/rondo/internal/pool"
	"github.com/rondo-go/rondo/internal/property"
	pb "github.com/rondo-go/rondo/messages"
)

func encoded(h Header, payload []byte) []byte {
	var b [headerSize]byte
	h.size = uint32(len(payload))
	h.encode(&b)
	return append(b[:], payload...)
}

func TestAHeaderIsAProtobufChunk(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		wide, narrow := rapid.SliceOfN(rapid.Uint64(), 4, 4).Draw(t, "wide"), rapid.SliceOfN(rapid.Uint32(), 4, 4).Draw(t, "narrow")
		want := Header{wide[0], wide[1], wide[2], wide[3], narrow[0], narrow[1], narrow[2], narrow[3], rapid.Uint32Max(MaxPayload).Draw(t, "size")}
		var b [headerSize]byte
		want.encode(&b)
		var chunk pb.Chunk
		if err := proto.Unmarshal(b[:], &chunk); err != nil || !proto.Equal(&chunk, want.chunk(nil)) || frameOf(&chunk).Header != want {
			t.Fatalf("protobuf reads %+v as %v, %v", want, &chunk, err)
		}
		var got Header
		if err := got.decode(&b); err != nil || got != want {
			t.Fatalf("%+v came back as %+v, %v", want, got, err)
		}
	})
}

func TestAnOversizedFrameIsRefusedByItsHeader(t *testing.T) {
	var b [headerSize]byte
	(&Header{size: MaxPayload + 1}).encode(&b)
	if _, err := readAll(b[:], 100); !errors.Is(err, errMalformed) {
		t.Fatalf("got %v", err)
	}
}

// trickle is a stream that gives out its data a few bytes at a time.
type trickle struct {
	socket
	data []byte
	step int
}

func (s *trickle) read(first, second []byte) (int, bool, error) {
	part := s.data[:min(s.step, len(s.data))]
	n := copy(first, part)
	n += copy(second, part[n:])
	s.data = s.data[n:]
	return n, len(s.data) > 0, nil
}

// recorder is a receiver that encodes again whatever it is given.
type recorder struct {
	bytes.Buffer
	room   *Loan // where the next payload belongs, if anywhere
	placed int
}

func (r *recorder) place(*Header) *Loan { return r.room }

func (r *recorder) deliver(f *Frame) bool {
	if f.Placed {
		r.placed++
	}
	r.Write(encoded(f.Header, f.Payload))
	return true
}

func readAll(data []byte, step int) ([]byte, error) {
	var got recorder
	_, err := newTCPLane(&trickle{data: data, step: step}, -1, &pool.Pool{}).receive(&got, true)
	return got.Bytes(), err
}

// However a stream is cut up, a lane delivers the same frames: those that the
// stream really begins with.
func FuzzTCPLane(f *testing.F) {
	two := append(encoded(Header{Call: 1}, []byte("abc")), encoded(Header{Call: 2}, make([]byte, 2*readAhead))...)
	f.Add(two, uint16(0))
	f.Add(two[:70], uint16(6))
	f.Add(append(encoded(Header{}, nil), make([]byte, 100)...), uint16(60))
	f.Fuzz(func(t *testing.T, data []byte, step uint16) {
		whole, wholeErr := readAll(data, len(data))
		cut, cutErr := readAll(data, int(step)+1)
		if !bytes.HasPrefix(data, whole) || !bytes.Equal(whole, cut) || (wholeErr == nil) != (cutErr == nil) {
			t.Fatalf("read whole: %d bytes, %v; in pieces: %d bytes, %v", len(whole), wholeErr, len(cut), cutErr)
		}
	})
}

// halfPlace has a lane read the first 400 bytes of a payload into place. The function that it returns brings the rest.
func halfPlace(t *testing.T, payload, room []byte) (to *recorder, finish func()) {
	wire := encoded(Header{Call: 3}, payload)
	to = &recorder{room: NewLoan(room)}
	stream := &trickle{data: wire[:headerSize+400], step: len(wire)}
	lane := newTCPLane(stream, -1, &pool.Pool{})
	if _, err := lane.receive(to, true); err != nil || !bytes.Equal(room[:400], payload[:400]) || to.Len() > 0 {
		t.Fatalf("the first part is not in place, or was delivered: %v", err)
	}
	return to, func() {
		to.room = nil
		next := encoded(Header{Call: 4}, []byte("next"))
		stream.data = slices.Concat(wire[headerSize+400:], next)
		_, err := lane.receive(to, true)
		if want := append(encoded(Header{Call: 3}, nil), next...); err != nil || !bytes.Equal(to.Bytes(), want) || to.placed != 1 {
			t.Fatalf("the lane lost its place in the stream: %v", err)
		}
	}
}

func TestAPayloadWithAPlaceIsReadStraightIntoIt(t *testing.T) {
	room := make([]byte, 1000)
	_, finish := halfPlace(t, noise[:1000], room)
	if finish(); !bytes.Equal(room, noise[:1000]) {
		t.Fatal("the payload is not in its place")
	}
}

func TestAPayloadLeavesARevokedPlaceAlone(t *testing.T) {
	room := make([]byte, 1000)
	to, finish := halfPlace(t, noise[:1000], room)
	to.room.Revoke()
	clear(room)
	if finish(); !bytes.Equal(room, make([]byte, 1000)) {
		t.Fatal("the lane wrote to memory that was taken back")
	}
}

// A reducer that is told of no progress goes to sleep, whatever the frame has left it to do.
func TestATCPLaneThatDeliversALeftoverFrameReportsProgress(t *testing.T) {
	var wire []byte
	for i := range 4 {
		wire = slices.Concat(wire, encoded(frameNumber(i, 7)))
	}
	reader := &end{lane: newTCPLane(&trickle{data: wire, step: len(wire)}, -1, &pool.Pool{}), bits: 7}
	for _, want := range []int{3, 4} {
		if progress, err := reader.lane.receive(reader, true); !progress || err != nil || reader.received != want {
			t.Fatalf("after %d frames of %d, progress is %t, with %v", reader.received, want, progress, err)
		}
	}
}
