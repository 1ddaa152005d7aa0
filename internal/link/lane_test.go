package link

import (
	"cmp"
	"errors"
	"io"
	"testing"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// end drives one end of a lane as a poller does. It sends the frames of
// frameNumber, and expects the same ones back.
type end struct {
	lane           lane
	bits           int
	sent, received int
	wrong          error
	placed         []byte // Where the latest payload with a place went.
}

// place gives every other payload memory of its own.
func (e *end) place(h *Header) *Loan {
	if h.Call%2 == 0 {
		return nil
	}
	e.placed = make([]byte, h.size)
	return NewLoan(e.placed)
}

// deliver stops the lane now and then, which must then go on without a new signal.
func (e *end) deliver(f *Frame) bool {
	if f.Placed {
		f = &Frame{Header: f.Header, Payload: e.placed}
	}
	e.wrong = cmp.Or(e.wrong, checkFrame(f, e.received, e.bits))
	e.received++
	return e.received%3 != 0
}

// send offers the next frame.
func (e *end) send() (taken bool, err error) {
	header, payload := frameNumber(e.sent, e.bits)
	if taken, err = e.lane.send(&header, payload); taken {
		e.sent++
	}
	return taken, err
}

func (e *end) poll() (progress bool, err error) {
	if e.lane.unsent() {
		if progress, err = e.lane.flush(); err != nil {
			return false, err
		}
	}
	received, err := e.lane.receive(e, true)
	return progress || received, err
}

// exchange returns once so many frames have been sent and received in all. It
// sleeps whenever it cannot go on, so a lost wake-up stops it.
func (e *end) exchange(send, receive int) error {
	for {
		progress, err := e.poll()
		if err == nil && e.sent < send && e.lane.writable() {
			progress = true
			_, err = e.send()
		}
		if err = cmp.Or(e.wrong, err); err != nil || e.sent >= send && e.received >= receive && !e.lane.unsent() {
			return err
		}
		if !progress && e.lane.doze() && !e.sleep() {
			return errors.New("nothing woke the lane")
		}
	}
}

func (e *end) sleep() (woken bool) {
	fd, _ := e.lane.descriptor()
	fds := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
	if e.lane.unsent() {
		fds[0].Events |= unix.POLLOUT
	}
	ready, err := unix.Poll(fds, int(patience.Milliseconds()))
	return ready > 0 || errors.Is(err, unix.EINTR)
}

func concurrently(t *testing.T, near, far func() error) {
	t.Helper()
	var ends errgroup.Group
	ends.Go(near)
	ends.Go(far)
	must(t, ends.Wait())
}

func TestALaneCarriesFramesBothWaysAtOnce(t *testing.T) {
	onEveryLane(t, func(t *testing.T, near, far lane) {
		defer near.close()
		defer far.close()
		const frames = 400
		run := func(l lane) func() error {
			return func() error { return (&end{lane: l, bits: 21}).exchange(frames, frames) }
		}
		concurrently(t, run(near), run(far))
	})
}

// Each end goes to sleep just as the other's frame is about to come.
func TestALaneWakesItsReaderForEveryFrame(t *testing.T) {
	onEveryLane(t, func(t *testing.T, near, far lane) {
		defer near.close()
		defer far.close()
		const rounds = 2000
		run := func(l lane, lead int) func() error {
			return func() (err error) {
				e := &end{lane: l, bits: 7}
				for i := 0; i <= rounds && err == nil; i++ {
					err = e.exchange(min(i+lead, rounds), min(i+1, rounds))
				}
				return err
			}
		}
		concurrently(t, run(near, 1), run(far, 0))
	})
}

func TestALaneThatWasStoppedDoesNotSleepOnItsFrames(t *testing.T) {
	onEveryLane(t, func(t *testing.T, near, far lane) {
		defer near.close()
		defer far.close()
		must(t, (&end{lane: near, bits: 7}).exchange(4, 0))
		reader := &end{lane: far, bits: 7}
		if must(t, reader.exchange(0, 3)); far.doze() && !reader.sleep() {
			t.Fatal("the lane slept with a frame to deliver")
		}
		must(t, reader.exchange(0, 4))
	})
}

func TestAFullLaneRefusesFramesAndThenWakesItsWriter(t *testing.T) {
	onEveryLane(t, func(t *testing.T, near, far lane) {
		defer near.close()
		defer far.close()
		writer := &end{lane: near, bits: 21}
		for taken := true; taken; {
			var err error
			taken, err = writer.send()
			if must(t, err); writer.sent > 5000 {
				t.Fatal("the lane takes frames without limit")
			}
		}
		_, err := near.receive(writer, false)
		if must(t, err); near.writable() || !near.doze() {
			t.Fatal("a full lane says that it has room, or news")
		}
		frames := writer.sent + 1
		concurrently(t, func() error {
			if !writer.sleep() {
				return errors.New("the writer was not woken")
			}
			return writer.exchange(frames, 0)
		}, func() error { return (&end{lane: far, bits: 21}).exchange(0, frames) })
	})
}

// A worker may exit as soon as it has sent its last frame.
func TestALaneDeliversWhatWasSentBeforeItsPeerClosed(t *testing.T) {
	onEveryLane(t, func(t *testing.T, near, far lane) {
		defer far.close()
		must(t, (&end{lane: near, bits: 10}).exchange(10, 0))
		near.close()
		reader := &end{lane: far, bits: 10}
		if err := reader.exchange(0, 11); !errors.Is(err, io.EOF) || reader.received != 10 {
			t.Fatalf("got %d frames of 10, and then %v", reader.received, err)
		}
	})
}
