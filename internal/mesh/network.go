// Package mesh connects a worker to the others of its job: it finds them,
// authenticates them, carries actor messages to them and proves them dead.
//
// [Listen] does that over sockets, with memberlist and proto.actor remoting.
// A [Fabric] does it in memory, with faults on request.
package mesh

import (
	"context"
	"crypto/tls"
	"net"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rondo-go/rondo/messages"
)

// Network is one worker's connection to its job. Its methods may be called
// from any goroutine, also after Close. Only DialLane and Close block.
type Network interface {
	// Self describes this worker. The caller must not change it.
	Self() *messages.Worker
	// System is this worker's own actor system. Its logger passes everything
	// on at debug level, so actors want one of their own.
	System() *actor.ActorSystem
	// Start begins to look for other workers and to accept their connections.
	Start(Listener)
	// Learn makes a worker reachable that gossip may not have found.
	Learn(*messages.Worker)
	// Forget closes the connections to a worker and drops what waits to be
	// sent to it, without reporting Broken. A later message connects again.
	Forget(worker uint64)
	// PID addresses the named actor of another worker. Messages to it must be
	// of package messages; they may be lost and reordered, and are serialized
	// after Send returns. Those for an unknown worker are dropped. Senders,
	// headers and system messages such as Watch do not travel.
	PID(worker uint64, path Path, name string) *actor.PID
	// Probe looks, in the background, for the sign that a worker is dead.
	Probe(worker uint64)
	// Pulse tells the job if this worker is starved. The network does that on a timer
	// of its own. But a frequent timer can take that one's turn at each firing, so
	// the goroutine that such a timer wakes should call Pulse first.
	Pulse()
	// Connected reports whether a connection of remoting or a lane, dialled by
	// either end, is open between this worker and another.
	Connected(worker uint64) bool
	// DialLane opens an authenticated connection for a lane.
	DialLane(ctx context.Context, worker uint64, kind LaneKind) (*LaneConn, error)
	// Close ends every connection and goroutine. The port closes last.
	Close()
}

// Path selects one of the two connections that remoting has to each worker,
// so that control messages never wait behind chunks.
type Path uint8

// The paths.
const (
	ControlPath Path = iota
	BulkPath
	pathCount
)

// Limits on actor messages. A message that exceeds one is dropped with all
// that wait before it, and its path is reported Broken.
const (
	// MaxMessage is the largest encoded message, in bytes.
	MaxMessage = 128 << 20
	// MaxQueued is how many bytes may wait on one path to one worker.
	MaxQueued = 256 << 20
	// messageOverhead is charged to MaxQueued for each message, so that empty
	// ones are bounded too.
	messageOverhead = 256
)

// Listener hears what a Network finds out. Its methods are called from any
// goroutine and must not block.
type Listener interface {
	// Found reports a worker of this job, perhaps more than once.
	Found(*messages.Worker)
	// Suspected reports that gossip has lost track of a worker.
	Suspected(worker uint64)
	// Broken reports that messages sent to a worker on a path may have been lost.
	Broken(worker uint64, path Path)
	// Dead reports that a worker is dead as far as this one can tell: a dial was
	// refused, or met a different worker, at the address where that very worker
	// once answered, and no connection with it is open. Others may know better.
	// It may be reported more than once.
	Dead(worker uint64)
	// Starved reports that a worker, perhaps this one, runs but answers late, since
	// its goroutines wait for delay at each turn. It is repeated several times in
	// each failure timeout while that lasts.
	Starved(worker uint64, delay time.Duration)
	// Refused reports that a worker named in Config.Join would not have this
	// one, because of its secret, job name or wire version.
	Refused(error)
	// LaneAccepted hands over a connection that another worker's DialLane opened.
	LaneAccepted(*LaneConn)
}

// LaneKind is the kind of connection that a lane gets.
type LaneKind uint8

// The kinds of lane.
const (
	TCPLane LaneKind = iota
	// LocalLane is a Unix socket, which reaches only workers of this host.
	LocalLane
	// Stripe is a TCP lane that joins those already open to a worker. Any other replaces them.
	Stripe
)

// LaneConn is an authenticated connection on which no byte past the handshake
// has been read. Its receiver must close it.
type LaneConn struct {
	// Worker is the other end.
	Worker uint64
	// Stripe says that it was dialled as one.
	Stripe bool
	// Conn is a *net.UnixConn or a *net.TCPConn, with no deadline set.
	Conn net.Conn
	// Secure is nil if the traffic stays plain. Otherwise it wraps Conn, or a
	// stand-in for it, in this end's side of TLS, with the handshake still to do.
	Secure func(net.Conn) *tls.Conn
}
