package mesh

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
)

const (
	// A fixed window spares gRPC's estimating pings. It is credit, not memory.
	flowWindow = 8 << 20
	// Each connection keeps a read buffer, but borrows a write buffer.
	readBuffer  = 32 << 10
	writeBuffer = 256 << 10
)

// start starts remoting and takes its service away from it.
//
// A Remote insists on a listener of its own and exports neither its server nor
// its service. But an interceptor is shown the service. So the Remote gets a
// loopback port for one call, which like any other is refused, and the port is
// closed again. Shutdown(false) does nothing but that; Shutdown(true) would
// stop the endpoints too, and races.
func (r *remoting) start() (reader remote.RemotingServer, err error) {
	defer func() {
		if cause := recover(); cause != nil { // Start panics if it cannot listen.
			err = fmt.Errorf("%v", cause)
		}
	}()
	shown := make(chan remote.RemotingServer, 1)
	r.remote = remote.NewRemote(r.node.system, r.config(shown))
	r.remote.Start()
	defer r.remote.Shutdown(false)
	err = callOnce(r.node.system.Address(), r.node.config.patience())
	select {
	case reader = <-shown:
		return reader, nil
	default:
		return nil, err
	}
}

// config gives each kind of option once, since a second call would replace it.
func (r *remoting) config(shown chan<- remote.RemotingServer) *remote.Config {
	return remote.Configure(loopback.String(), 0,
		remote.WithServerOptions(
			grpc.WaitForHandlers(true),
			grpc.UnaryInterceptor(func(_ context.Context, _ any, info *grpc.UnaryServerInfo, _ grpc.UnaryHandler) (any, error) {
				select {
				case shown <- info.Server.(remote.RemotingServer):
				default:
				}
				return nil, errNotServed
			}),
			grpc.StreamInterceptor(func(any, grpc.ServerStream, *grpc.StreamServerInfo, grpc.StreamHandler) error {
				return errNotServed
			}),
		),
		remote.WithDialOptions(
			// The dialer has done the authentication and the encryption.
			grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithContextDialer(r.dial),
			grpc.WithStreamInterceptor(r.openStream),
			grpc.WithDefaultCallOptions(grpc.ForceCodecV2(codec{})),
			grpc.WithStaticStreamWindowSize(flowWindow),
			grpc.WithStaticConnWindowSize(flowWindow),
			grpc.WithReadBufferSize(0), // Only window updates come back.
			grpc.WithWriteBufferSize(writeBuffer),
			// Connecting, the handshake and gRPC's preface each get the node's patience.
			grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.DefaultConfig, MinConnectTimeout: 3 * r.node.config.patience()}),
			grpc.WithIdleTimeout(0),
		),
		// The default preallocates 15 MiB for each endpoint. The queue still grows.
		remote.WithEndpointWriterQueueSize(64),
		remote.WithEndpointWriterBatchSize(64),
	)
}

// callOnce returns after gRPC has closed the socket, which its goroutines do
// last. ClientConn.Close does not always wait for them.
func callOnce(address string, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), max(limit, defaultTimeout))
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer socket.Close()
	watched := &stream{socket, sync.OnceValue(func() error {
		defer cancel()
		return socket.Close()
	})}
	conn, err := grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return watched, nil }))
	if err != nil {
		return err
	}
	_, err = remote.NewRemotingClient(conn).ListProcesses(ctx, &remote.ListProcessesRequest{})
	conn.Close()
	<-ctx.Done()
	return err
}
