package link

import (
	"golang.org/x/sys/unix"

	"github.com/rondo-go/rondo/internal/pool"
)

// readAhead is how much is read before its destination is known. A small frame
// then takes one system call, and a large one is copied only this far.
const readAhead = 16<<10 + 2*headerSize

// tcpLane carries frames over a stream: a header, then the raw payload.
type tcpLane struct {
	stream stream
	fd     int
	pool   *pool.Pool
	header [headerSize]byte // of the frame being sent

	ahead      []byte // read and not yet used; a slice of buffer
	buffer     [readAhead]byte
	frame      Frame // being received
	filled     int   // how much of its payload has come
	place      *Loan // where its payload goes, if its receiver has said
	incomplete bool
	unread     bool // receive stopped early, so there may be more without a signal
}

func newTCPLane(s stream, fd int, p *pool.Pool) *tcpLane {
	return &tcpLane{stream: s, fd: fd, pool: p, unread: true}
}

func (t *tcpLane) send(h *Header, payload []byte) (bool, error) {
	if t.stream.unsent() {
		return false, nil
	}
	h.encode(&t.header)
	return true, t.stream.write(t.header[:], payload)
}

func (t *tcpLane) flush() (bool, error)    { return t.stream.flush() }
func (t *tcpLane) writable() bool          { return !t.stream.unsent() }
func (t *tcpLane) unsent() bool            { return t.stream.unsent() }
func (t *tcpLane) descriptor() (int, bool) { return t.fd, true }
func (t *tcpLane) doze() bool              { return !t.unread }
func (t *tcpLane) close()                  { _ = unix.Close(t.fd) }

func (t *tcpLane) receive(to receiver, signalled bool) (progress bool, err error) {
	for more := signalled || t.unread; ; progress = true {
		t.unread = true
		unparsed := len(t.ahead)
		if goOn, err := t.parse(to); err != nil || !goOn {
			return true, err
		}
		progress = progress || len(t.ahead) < unparsed
		if t.unread = false; !more {
			return progress, nil
		}
		var n int
		if n, more, err = t.read(); n == 0 {
			return progress, err
		}
	}
}

// read reads into the payload that is under way, and beyond it into the buffer.
func (t *tcpLane) read() (n int, more bool, err error) {
	var payload []byte
	kept := copy(t.buffer[:], t.ahead)
	room := t.buffer[kept:]
	if t.incomplete {
		// Large frames come in runs, so whatever follows the next header is
		// best read straight into place.
		room = room[:headerSize]
		payload = t.frame.Payload
		if t.place != nil {
			if payload = t.place.Borrow(); payload == nil {
				payload = t.pool.Get(int(t.frame.size)) // The run has ended, and nobody will look at the frame.
				defer t.pool.Put(payload)
			}
			defer t.place.Pause()
		}
		payload = payload[t.filled:]
	}
	n, more, err = t.stream.read(payload, room)
	direct := min(n, len(payload))
	t.filled += direct
	t.ahead = t.buffer[:kept+n-direct]
	return n, more, err
}

// parse delivers every frame that is complete.
func (t *tcpLane) parse(to receiver) (goOn bool, err error) {
	for {
		switch {
		case t.incomplete:
			if t.filled < int(t.frame.size) {
				return true, nil
			}
			t.incomplete = false
			t.place = nil
			goOn := to.deliver(&t.frame)
			t.frame.Free(t.pool)
			if !goOn {
				return false, nil
			}
		case len(t.ahead) < headerSize:
			return true, nil
		default:
			if err := t.begin(to); err != nil {
				return false, err
			}
		}
	}
}

// begin takes up the frame whose header is next, and finds its payload a place.
func (t *tcpLane) begin(to receiver) error {
	t.frame = Frame{}
	if err := t.frame.decode((*[headerSize]byte)(t.ahead)); err != nil {
		return err
	}
	size, rest := int(t.frame.size), t.ahead[headerSize:]
	t.incomplete, t.filled = true, min(size, len(rest))
	t.ahead = rest[t.filled:]
	if t.filled == size {
		t.frame.Payload = rest[:size]
		return nil
	}
	if t.place = to.place(&t.frame.Header); t.place != nil {
		t.frame.Placed = true
		copy(t.place.Borrow(), rest)
		t.place.Pause()
		return nil
	}
	t.frame.Payload = t.pool.Get(size)
	t.frame.pooled = true
	copy(t.frame.Payload, rest)
	return nil
}
