package mesh

import (
	"encoding/binary"
	"math/rand/v2"
	"time"

	"github.com/hashicorp/memberlist"
)

// A starvedNote is the datagram in which a worker says that it is starved. It travels as a user message of memberlist's,
// which encrypts it with the job's key and writes it to the socket on the caller's goroutine. Remoting would pass it
// through the very run queue that it is about.
type starvedNote struct {
	Kind   uint8
	Worker uint64
	Delay  time.Duration
}

// starvedKind leaves room for other datagrams.
const starvedKind = 1

// announceStarved tells every worker that may be alive, this one last, since its listener may take a lock.
func (g *gossip) announceStarved(delay time.Duration) {
	self := g.node.self.Id
	note, _ := binary.Append(nil, binary.BigEndian, starvedNote{starvedKind, self, delay}) // Its size is fixed.
	addresses := g.node.peers.undeadAddresses()
	// A starved goroutine is often preempted after one datagram, so that must not always go to the same worker.
	first := rand.IntN(len(addresses) + 1)
	for i := range addresses {
		address := addresses[(first+i)%len(addresses)]
		to := &memberlist.Node{Addr: address.Addr().AsSlice(), Port: address.Port()}
		_ = g.list.SendBestEffort(to, note) // The next beat repeats it.
	}
	g.node.listener().Starved(self, delay)
}

// NotifyMsg passes over datagrams that it does not know, which a later release may send.
func (g *gossip) NotifyMsg(datagram []byte) {
	var note starvedNote
	if _, err := binary.Decode(datagram, binary.BigEndian, &note); err != nil || note.Kind != starvedKind || note.Delay <= 0 {
		return
	}
	if _, known := g.node.peers.get(note.Worker); known {
		g.node.listener().Starved(note.Worker, note.Delay)
	}
}
