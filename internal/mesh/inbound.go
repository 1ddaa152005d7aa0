package mesh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"

	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	grpcpeer "google.golang.org/grpc/peer"
)

// maxBatch leaves room for the names around the largest message.
const maxBatch = MaxMessage + 1<<20

var errNotServed = errors.New("not served")

// inbound serves remoting on the connections that the door admits. It is the
// server's net.Listener.
type inbound struct {
	node   *node
	server *grpc.Server
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func newInbound(n *node, reader remote.RemotingServer) *inbound {
	in := &inbound{node: n, conns: make(chan net.Conn), closed: make(chan struct{})}
	in.server = grpc.NewServer(
		grpc.StreamInterceptor(in.guard),
		// Remoting's unary methods all panic.
		grpc.UnaryInterceptor(func(context.Context, any, *grpc.UnaryServerInfo, grpc.UnaryHandler) (any, error) {
			return nil, errNotServed
		}),
		// A handler that outlived Close would race with the next Listen.
		grpc.WaitForHandlers(true),
		grpc.ForceServerCodecV2(codec{}),
		grpc.MaxRecvMsgSize(maxBatch),
		grpc.MaxConcurrentStreams(1),
		grpc.StaticStreamWindowSize(flowWindow),
		grpc.StaticConnWindowSize(flowWindow),
		grpc.ReadBufferSize(readBuffer),
		grpc.ConnectionTimeout(n.config.patience()),
	)
	remote.RegisterRemotingServer(in.server, reader)
	// Serve fails only when it is stopped.
	n.tasks.Start(func(context.Context) { _ = in.server.Serve(in) })
	return in
}

func (in *inbound) accept(a *authenticated) {
	conn := caller{in.node.countedStream(in.node.tasks.Context(), a, func() { in.node.Probe(a.Worker) }), a.Worker}
	select {
	case in.conns <- conn:
	case <-in.closed:
		conn.Close()
	}
}

func (in *inbound) Accept() (net.Conn, error) {
	select {
	case conn := <-in.conns:
		return conn, nil
	case <-in.closed:
		return nil, net.ErrClosed
	}
}

func (in *inbound) Close() error {
	in.once.Do(func() { close(in.closed) })
	return nil
}

func (in *inbound) Addr() net.Addr { return in.node.port.tcp.Addr() }

// caller is a connection that gives itself as its remote address, the one
// thing about it that gRPC passes to a handler.
type caller struct {
	net.Conn
	worker uint64
}

func (c caller) RemoteAddr() net.Addr { return c }
func (c caller) Network() string      { return "rondo" }
func (c caller) String() string       { return workerName(c.worker) }

// guard makes a bad frame cost its connection and nothing more. Remoting's
// reader trusts every index and name in a frame, and panics on a wrong one.
func (in *inbound) guard(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("malformed frame: %v", cause)
		}
		if from, ok := grpcpeer.FromContext(stream.Context()); ok && err != nil {
			in.node.logger.Debug("closed a remoting connection", "worker", from.Addr.String(), "error", err)
			from.Addr.(io.Closer).Close()
		}
	}()
	return handle(service, &screened{stream, in.node.system.Address()})
}

// screened lets in only Rondo's messages to Rondo's local actors.
type screened struct {
	grpc.ServerStream
	local string
}

func (s *screened) RecvMsg(m any) error {
	if err := s.ServerStream.RecvMsg(m); err != nil {
		return err
	}
	if batch := m.(*remote.RemoteMessage).GetMessageBatch(); batch != nil {
		return screen(batch, s.local)
	}
	return nil
}

// screen also makes every target local, whatever address it gave, so that no
// message is ever relayed.
func screen(batch *remote.MessageBatch, local string) error {
	for _, name := range batch.TypeNames {
		if !isRondoType(name) {
			return fmt.Errorf("messages of type %.64q are not allowed", name)
		}
	}
	for _, target := range batch.Targets {
		if isLibraryActor(target.Id) {
			return fmt.Errorf("messages to %.64q are not allowed", target.Id)
		}
		target.Address = local
	}
	for _, envelope := range batch.Envelopes {
		if envelope.SerializerId != 0 || envelope.Sender != 0 || envelope.MessageHeader != nil {
			return errors.New("only protobuf messages with no sender or header are allowed")
		}
	}
	return nil
}

func isLibraryActor(name string) bool {
	for _, prefix := range []string{"activator", "EndpointSupervisor", "eventstream", "future$", "guardian$"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}
