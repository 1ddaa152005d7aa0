package mesh

import (
	"context"
	"net"
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/rondo-go/rondo/messages"
)

// dialRemoting connects as a worker of the job that makes its own frames. The
// channel is closed when the connection is.
func dialRemoting(t *testing.T, l *local) (remote.RemotingClient, <-chan struct{}) {
	conn := dialRaw(t, l.Self().Address)
	must(testIdentity(testConfig(1, 2)).introduce(conn, terms{purpose: messages.Hello_PURPOSE_REMOTING}))
	closed := make(chan struct{})
	stream := (&authenticated{LaneConn: LaneConn{Conn: conn}}).stream(t.Context(), func() { close(closed) })
	client := must(grpc.NewClient("passthrough:///worker",
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return stream, nil })))
	t.Cleanup(func() {
		client.Close()
		// Until then gRPC's goroutines read its global logger, which the next node replaces.
		receive(t, closed)
	})
	return remote.NewRemotingClient(client), closed
}

func sendBatch(t *testing.T, client remote.RemotingClient, change func(*remote.MessageBatch)) {
	batch := &remote.MessageBatch{
		TypeNames: []string{"rondo.v1.Begun"},
		Targets:   []*actor.PID{actor.NewPID("", "inbox")},
		Envelopes: []*remote.MessageEnvelope{{}},
	}
	change(batch)
	stream := must(client.Receive(t.Context()))
	_ = stream.Send(&remote.RemoteMessage{MessageType: &remote.RemoteMessage_MessageBatch{MessageBatch: batch}})
}

func TestBadBatchCostsOnlyItsConnection(t *testing.T) {
	l, c := startPair(t)
	for name, spoil := range map[string]func(*remote.MessageBatch){
		"unknown type":   func(b *remote.MessageBatch) { b.TypeNames[0] = "rondo.v1.Nothing" },
		"system message": func(b *remote.MessageBatch) { b.TypeNames[0] = "actor.Stop" },
		"poison pill":    func(b *remote.MessageBatch) { b.TypeNames[0] = "actor.PoisonPill" },
		"library actor":  func(b *remote.MessageBatch) { b.Targets[0].Id = "EndpointSupervisor" },
		"type index":     func(b *remote.MessageBatch) { b.Envelopes[0].TypeId = 9 },
		"target index":   func(b *remote.MessageBatch) { b.Envelopes[0].Target = -1 },
		"sender":         func(b *remote.MessageBatch) { b.Envelopes[0].Sender, b.Senders = 1, b.Targets },
		"serializer":     func(b *remote.MessageBatch) { b.Envelopes[0].SerializerId = 1 },
		"bad data":       func(b *remote.MessageBatch) { b.Envelopes[0].MessageData = []byte{0xff} },
	} {
		t.Run(name, func(t *testing.T) {
			client, closed := dialRemoting(t, l)
			sendBatch(t, client, spoil)
			l.log.await(t, "closed a remoting connection")
			receive(t, closed)
			l.roundTrip(t, c, ControlPath)
		})
	}
	l.wantNone(t, "broken")
}

func TestOversizedBatchCostsOnlyItsConnection(t *testing.T) {
	l, c := startPair(t)
	client, closed := dialRemoting(t, l)
	sendBatch(t, client, func(b *remote.MessageBatch) { b.Envelopes[0].MessageData = make([]byte, maxBatch) })
	l.log.await(t, "larger than max")
	receive(t, closed)
	l.roundTrip(t, c, ControlPath)
}

func TestMessagesAreNeverRelayed(t *testing.T) {
	l, c := startPair(t)
	client, _ := dialRemoting(t, l)
	sendBatch(t, client, func(b *remote.MessageBatch) { b.Targets[0] = l.PID(c.self.Id, ControlPath, "inbox") })
	receive(t, l.inbox)
}

func TestUnaryCallsAreRefused(t *testing.T) {
	client, _ := dialRemoting(t, startLocal(t, testConfig(0, 1)))
	_, err := client.ListProcesses(testContext(t), new(remote.ListProcessesRequest))
	wantError(t, err, errNotServed.Error())
}
