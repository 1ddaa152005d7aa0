package mesh

import (
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/rondo-go/rondo/messages"
)

// pathPrefixes begin the addresses in PIDs; the worker's name follows.
var pathPrefixes = [pathCount]string{ControlPath: "control:", BulkPath: "bulk:"}

// link is one path to one worker.
type link struct {
	worker uint64
	path   Path
}

// parcel is a message for a named actor.
type parcel struct {
	name    string
	message proto.Message
}

// measure returns the encoded size of a message that can be sent. Remoting
// skips without a word one that does not encode, such as one with a string that
// is not UTF-8, so all but chunks, which have no strings, are tried here.
func measure(m proto.Message) (size int, err error) {
	if size = proto.Size(m); size > MaxMessage {
		return 0, fmt.Errorf("it has %d bytes, and the limit is %d", size, MaxMessage)
	}
	if _, isChunk := m.(*messages.Chunk); !isChunk {
		_, err = proto.Marshal(m)
	}
	return size, err
}

// host is the half of a Network that does not depend on how messages travel:
// the actor system, the meaning of addresses, and the Listener.
type host struct {
	self   *messages.Worker
	logger *slog.Logger
	system *actor.ActorSystem
	send   func(link, parcel)

	hearing atomic.Pointer[Listener] // nil before Start
	silent  atomic.Bool
}

func newHost(self *messages.Worker, logger *slog.Logger, send func(link, parcel)) *host {
	h := &host{self: self, logger: logger, send: send}
	h.system = actor.NewActorSystem(
		actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return libraryLogger(logger, "proto.actor") }),
		// Dead letters are only counted. The goroutine that counts them cannot
		// be stopped, so it must not last long.
		actor.WithDeadLetterThrottleCount(0),
		actor.WithDeadLetterThrottleInterval(10*time.Millisecond),
	)
	// This resolver comes first and claims every address. Remoting's own would
	// dial any string, and so relay messages anywhere, or in a loop.
	h.system.ProcessRegistry.RegisterAddressResolver(h.resolve)
	return h
}

func (h *host) Self() *messages.Worker     { return h.self }
func (h *host) System() *actor.ActorSystem { return h.system }

func (h *host) PID(worker uint64, path Path, name string) *actor.PID {
	if worker == h.self.Id {
		return h.system.NewLocalPID(name)
	}
	return actor.NewPID(pathPrefixes[path]+workerName(worker), name)
}

func (h *host) resolve(pid *actor.PID) (actor.Process, bool) {
	for path, prefix := range pathPrefixes {
		if name, ok := strings.CutPrefix(pid.Address, prefix); ok {
			if worker, ok := parseWorkerName(name); ok {
				return outlet{h, link{worker, Path(path)}}, true
			}
		}
	}
	return h.system.DeadLetter, true
}

// listen directs events to a listener, until silence is called.
func (h *host) listen(listener Listener) { h.hearing.Store(&listener) }
func (h *host) silence()                 { h.silent.Store(true) }

func (h *host) listener() Listener {
	if listener := h.hearing.Load(); listener != nil && !h.silent.Load() {
		return *listener
	}
	return deaf{}
}

// outlet is the process behind another worker's PID. It has no state, because
// a PID caches its process for ever.
type outlet struct {
	host *host
	to   link
}

func (o outlet) SendUserMessage(pid *actor.PID, message any) {
	body := actor.UnwrapEnvelopeMessage(message)
	if m, ok := body.(proto.Message); ok && isRondoType(string(proto.MessageName(m))) {
		o.host.send(o.to, parcel{pid.Id, m})
		return
	}
	o.host.logger.Warn("rondo: dropped a message that cannot travel between workers", "type", fmt.Sprintf("%T", body))
}

func (outlet) SendSystemMessage(*actor.PID, any) {}
func (outlet) Stop(*actor.PID)                   {}

// isRondoType excludes, above all, proto.actor's system messages, with which a
// peer could stop any actor.
func isRondoType(name string) bool { return strings.HasPrefix(name, "rondo.v1.") }

// deaf is the Listener before Start and after Close.
type deaf struct{}

func (deaf) Found(*messages.Worker)        {}
func (deaf) Suspected(uint64)              {}
func (deaf) Broken(uint64, Path)           {}
func (deaf) Dead(uint64)                   {}
func (deaf) Starved(uint64, time.Duration) {}
func (deaf) Refused(error)                 {}
func (deaf) LaneAccepted(lane *LaneConn)   { lane.Conn.Close() }
