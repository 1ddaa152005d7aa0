package link

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"testing"

	"golang.org/x/sync/errgroup"
)

// noise is what test payloads are cut from.
var noise = func() []byte {
	b := make([]byte, MaxPayload+256)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b) // It never fails.
	return b
}()

// frameNumber returns one of a sequence of frames with up to 1<<bits bytes each,
// so that a reader can tell what a writer has sent.
func frameNumber(i, bits int) (Header, []byte) {
	rng := rand.New(rand.NewPCG(uint64(i), 0))
	payload := noise[rng.IntN(256):][:min(rng.IntN(1<<rng.IntN(bits+1)), MaxPayload)]
	return Header{Call: uint64(i), Signature: rng.Uint64(), size: uint32(len(payload))}, payload
}

func checkFrame(f *Frame, i, bits int) error {
	if header, payload := frameNumber(i, bits); f.Header != header || !bytes.Equal(f.Payload, payload) {
		return fmt.Errorf("frame %d came as %+v with %d bytes; want %+v and its own payload", i, f.Header, len(f.Payload), header)
	}
	return nil
}

// Small frames keep the reader on the writer's heels, and large ones fill the ring.
// The segment is Go's memory, so the race detector checks the order of the accesses.
func TestARingCarriesFramesBetweenTwoThreads(t *testing.T) {
	for bits, frames := range map[int]int{7: 50_000, 15: 10_000, 21: 1000} {
		t.Run(fmt.Sprint("up to ", 1<<bits, " bytes"), func(t *testing.T) {
			segment := make([]byte, segmentSize)
			ends, ctx := errgroup.WithContext(t.Context())
			until := func(done func() bool) bool {
				for !done() {
					if ctx.Err() != nil {
						return false
					}
					runtime.Gosched()
				}
				return true
			}
			ends.Go(func() error {
				r := newRing(segment, 0)
				for i := 0; i < frames && ctx.Err() == nil; i++ {
					header, payload := frameNumber(i, bits)
					until(func() bool { return r.write(&header, payload) })
				}
				return nil
			})
			ends.Go(func() error {
				r := newRing(segment, 0)
				for i := 0; i < frames && until(func() bool { return !r.empty() }); i++ {
					if err := takeFrame(&r, i, bits); err != nil {
						return err
					}
				}
				return nil
			})
			if err := ends.Wait(); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func takeFrame(r *ring, i, bits int) error {
	var f Frame
	if err := r.peek(&f); err != nil {
		return fmt.Errorf("frame %d: %w", i, err)
	}
	defer r.release(len(f.Payload))
	// The kernels read a payload where it lies, and are fastest on whole lines.
	if len(f.Payload) > len(record{}.inline) && reflect.ValueOf(f.Payload).Pointer()%line != 0 {
		return fmt.Errorf("the payload of frame %d does not start a line", i)
	}
	return checkFrame(&f, i, bits)
}

func TestAFullRingLeavesALentPayloadAlone(t *testing.T) {
	for _, size := range []int{0, 1, line, ringSize/4 - line, MaxPayload} {
		segment := make([]byte, segmentSize)
		writer := newRing(segment, 0)
		reader := newRing(segment, 0)
		var lent Frame
		if !writer.write(&Header{Call: 1, size: 100}, noise[:100]) || reader.peek(&lent) != nil {
			t.Fatal("an empty ring did not carry a frame")
		}
		written := 0
		for written <= ringSize && writer.write(&Header{size: uint32(size)}, noise[1:][:size]) {
			written += int(recordLength(size))
		}
		if err := reader.peek(&lent); err != nil || lent.Call != 1 || !bytes.Equal(lent.Payload, noise[:100]) {
			t.Errorf("frames of %d bytes overwrote one that was not released: %v", size, err)
		}
		if written < ringSize/2 {
			t.Errorf("the ring was full after %d bytes in frames of %d", written, size)
		}
	}
}
