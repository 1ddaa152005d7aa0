package mesh

import (
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
)

// maxNeighbours is the most founders that a job can have.
const maxNeighbours = 16384

// neighbours holds the IDs of the founders that are known to be on this host. Learners tell each other theirs, since
// in a chain or a ring none of them meets all the rest.
type neighbours struct {
	mu  sync.Mutex
	ids map[uint64]bool
}

func (n *neighbours) add(ids ...uint64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.ids == nil {
		n.ids = map[uint64]bool{}
	}
	for _, id := range ids {
		if len(n.ids) < maxNeighbours {
			n.ids[id] = true
		}
	}
}

func (n *neighbours) list() []uint64 {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Collect(maps.Keys(n.ids))
}

// tell writes their number in 4 bytes and each ID in 8, little-endian.
func (n *neighbours) tell(w io.ReadWriter) error {
	ids := n.list()
	frame := binary.LittleEndian.AppendUint32(nil, uint32(len(ids)))
	for _, id := range ids {
		frame = binary.LittleEndian.AppendUint64(frame, id)
	}
	_, err := w.Write(frame)
	return err
}

// hear adds those that another has told.
func (n *neighbours) hear(r io.ReadWriter) error {
	var count uint32
	if err := binary.Read(r, binary.LittleEndian, &count); err != nil {
		return err
	}
	if count > maxNeighbours {
		return fmt.Errorf("%w: a list of %d founders", errMalformed, count)
	}
	ids := make([]uint64, count)
	if err := binary.Read(r, binary.LittleEndian, ids); err != nil {
		return err
	}
	n.add(ids...)
	return nil
}
