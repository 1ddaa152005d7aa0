package agree

import (
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// node is the little that all parts of a Machine have in common: the settings,
// the time of the present input, the installed view and the way out.
type node struct {
	Config
	roster
	fx       Effects
	now      time.Duration
	stopped  bool
	loopback []*pb.Control // messages to this worker itself, handled before the input ends
}

func (n *node) send(to uint64, msg *pb.Control) {
	msg.From = n.id
	msg.Epoch = n.epoch()
	if to == n.id {
		n.loopback = append(n.loopback, msg)
	} else if !n.stopped {
		n.fx.Send(to, msg)
	}
}

func (n *node) stop(err error) {
	if !n.stopped {
		n.stopped = true
		n.fx.Stop(err)
	}
}

// quorum reports whether pick holds for a majority, or for all who may be alive.
func (n *node) quorum(pick func(*peer) bool) bool {
	return n.majority(pick) || !n.RequireMajority && !n.anyMember(func(p *peer) bool { return !p.dead && !pick(p) })
}

// quorumOf is quorum for a pick that holds for so many members. It looks at none of
// them while those are too few.
func (n *node) quorumOf(count int, pick func(*peer) bool) bool {
	size := len(n.members())
	return (2*count >= size || count+len(n.dead) >= size) && n.quorum(pick)
}
