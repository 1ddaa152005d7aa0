package snapshot

import (
	"encoding/binary"
	"errors"

	"github.com/rondo-go/rondo/internal/bulk"
)

var errMalformed = errors.New("its bytes are malformed")

// A Message is all that one part sent to another in a step.
type Message[M any] struct {
	From   int
	Values []M
}

// AppendPart appends a part's state, and then the messages that wait for it, which are in the order of their senders.
func AppendPart[S, M any](buf []byte, state []S, inbox []Message[M]) []byte {
	size := len(buf) + numberSize + len(state)*Size[S]()
	for _, m := range inbox {
		size += 2*numberSize + len(m.Values)*Size[M]()
	}
	if size > cap(buf) {
		// Growing by appends would copy the state again, and leave a quarter of the memory unused. What was in the buffer
		// sets the room to spare, so that many small parts take linear time.
		buf = bulk.Append(bulk.Make[byte](size + len(buf)/2)[:0], buf)
	}
	buf = AppendValues(buf, state)
	for _, m := range inbox {
		buf = AppendValues(binary.LittleEndian.AppendUint64(buf, uint64(m.From)), m.Values)
	}
	return buf
}

// ReadPart reverses AppendPart for a program of so many parts. The state goes into room if that is large enough.
func ReadPart[S, M any](data []byte, parts int, room []S) (state []S, inbox []Message[M], err error) {
	r := NewReader(data)
	state = ReadValues(&r, room)
	for r.More() {
		from := r.Index(parts)
		if len(inbox) > 0 && from <= inbox[len(inbox)-1].From {
			return nil, nil, errMalformed
		}
		inbox = append(inbox, Message[M]{From: from, Values: ReadValues[M](&r, nil)})
	}
	if r.Failed() {
		return nil, nil, errMalformed
	}
	return state, inbox, nil
}
