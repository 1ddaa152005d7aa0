package actors

import (
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// A membershipInput is a message that the membership actor turns into one step of the protocol.
type membershipInput interface{ isMembershipInput() }

// From the network.
type (
	// peerMessage is what another worker sent.
	peerMessage struct{ control *pb.Control }
	// workerFound names a worker of this job, perhaps not for the first time.
	workerFound struct{ worker *pb.Worker }
	// workerSuspected is a doubt raised by gossip or by a broken connection.
	workerSuspected struct{ worker uint64 }
	// workerStarved says that the goroutines of a worker, perhaps this one, wait for so long at each turn.
	workerStarved struct {
		worker uint64
		delay  time.Duration
	}
	// portRefused says that a worker's port refuses connections, and that none with it is open.
	portRefused struct{ worker uint64 }
	// joinRefused says why a worker at a join address would not have this one.
	joinRefused struct{ cause error }
)

// From the rest of this worker.
type (
	// tickDue lets time pass.
	tickDue struct{}
	// changeWanted asks for the view after the given one.
	changeWanted struct{ epoch uint64 }
	// replicasPaused answers a pause with what the replicas hold.
	replicasPaused struct{ reports []*pb.ReplicaReport }
	// chunksLost says that chunks to or from a worker may have been lost.
	chunksLost struct {
		worker uint64
		cause  error
	}
	// joinerReady says that this worker's replicas wait in Sync to be admitted.
	joinerReady struct{}
	// statusWanted has a channel with room for the answer.
	statusWanted struct{ reply chan<- *pb.MembershipStatus }
)

func (peerMessage) isMembershipInput()     {}
func (workerFound) isMembershipInput()     {}
func (workerSuspected) isMembershipInput() {}
func (workerStarved) isMembershipInput()   {}
func (portRefused) isMembershipInput()     {}
func (joinRefused) isMembershipInput()     {}
func (tickDue) isMembershipInput()         {}
func (changeWanted) isMembershipInput()    {}
func (replicasPaused) isMembershipInput()  {}
func (chunksLost) isMembershipInput()      {}
func (joinerReady) isMembershipInput()     {}
func (statusWanted) isMembershipInput()    {}
