package mesh

import "github.com/rondo-go/rondo/messages"

// Gate is a Listener that keeps jobs apart which follow each other under one name. The founders of the next job look
// just like founders of this one that were started again, and must not join it while it is only slow to end.
type Gate interface {
	// Founding reports whether this worker has a founder's index, and has neither founded a job nor found one.
	Founding() bool
	// Defers reports whether such a worker should be told to try again later.
	Defers(*messages.Worker) bool
	// Shuns reports whether a worker has left, so that its address may now be a deferred founder's, who should hear
	// no gossip of this job. For worker 0 it reports whether any has.
	Shuns(worker uint64) bool
}

type openGate struct{}

func (openGate) Founding() bool               { return false }
func (openGate) Defers(*messages.Worker) bool { return false }
func (openGate) Shuns(uint64) bool            { return false }

func (n *node) gate() Gate {
	if gate, ok := n.listener().(Gate); ok {
		return gate
	}
	return openGate{}
}
