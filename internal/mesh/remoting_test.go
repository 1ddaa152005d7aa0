package mesh

import (
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rondo-go/rondo/messages"
)

// The chunks add up to far more than gRPC's default limit for a batch.
func TestBurstOfChunksArrivesInOrder(t *testing.T) {
	for _, useTLS := range []bool{false, true} {
		t.Run(fmt.Sprint("tls=", useTLS), func(t *testing.T) {
			l, c := startPair(t, func(c *Config) { c.ForceTLS = useTLS })
			payload := bytes.Repeat([]byte("0123456789abcdef"), 1<<16)
			size := func(i uint64) int { return len(payload) >> (i % 21) }
			for i := range uint64(63) {
				l.send(c.self.Id, BulkPath, "echo", &messages.Chunk{Group: l.Self().Id, Call: i, Payload: payload[:size(i)]})
			}
			for i := range uint64(63) {
				if got := receive(t, l.inbox).(*messages.Chunk); got.Call != i || !bytes.Equal(got.Payload, payload[:size(i)]) {
					t.Fatalf("chunk %d arrived as call %d with %d bytes", i, got.Call, len(got.Payload))
				}
			}
			l.wantNone(t, "broken")
		})
	}
}

func TestLargeControlMessageArrives(t *testing.T) {
	l, c := startPair(t)
	settings := strings.Repeat("x", 20<<20)
	body := &messages.Control_Running{Running: &messages.Running{Settings: settings}}
	l.send(c.self.Id, ControlPath, "echo", &messages.Control{From: l.Self().Id, Body: body})
	if got := receive(t, l.inbox).(*messages.Control).GetRunning().GetSettings(); got != settings {
		t.Fatalf("got %d bytes", len(got))
	}
}

func TestUnsendableMessageBreaksItsPathOnly(t *testing.T) {
	l, c := startPair(t)
	l.send(c.self.Id, BulkPath, "echo", &messages.Chunk{Payload: make([]byte, MaxMessage)})
	l.await(t, broken(c.self.Id, BulkPath))
	l.wantNone(t, broken(c.self.Id, ControlPath))
	l.send(c.self.Id, ControlPath, "echo", &messages.Failure{Text: "\xff"})
	l.await(t, broken(c.self.Id, ControlPath))
	l.log.await(t, "UTF-8")
	l.roundTrip(t, c, BulkPath)
	l.roundTrip(t, c, ControlPath)
}

func TestQueueForFrozenWorkerIsBounded(t *testing.T) {
	l, c := startPair(t)
	c.freeze(t)
	chunk := &messages.Chunk{Payload: make([]byte, 1<<20)}
	for range MaxQueued>>20 - 1 {
		l.send(c.self.Id, BulkPath, "nobody", chunk)
	}
	l.wantNone(t, "broken")
	l.send(c.self.Id, BulkPath, "nobody", chunk)
	l.await(t, broken(c.self.Id, BulkPath))
	c.thaw(t)
	l.roundTrip(t, c, BulkPath)
}

func TestFrozenWorkerIsNotBroken(t *testing.T) {
	l, c := startPair(t, func(c *Config) { c.Timeout = 500 * time.Millisecond })
	l.roundTrip(t, c, ControlPath)
	c.freeze(t)
	l.send(c.self.Id, ControlPath, "echo", &messages.Begun{Call: 1})
	l.await(t, suspected(c.self.Id))
	c.thaw(t)
	c.await(t, "begun 1")
	l.wantNone(t, "broken")
}

// Left to itself, remoting sleeps 2 s after each failure.
func TestLaterMessageReconnectsPromptly(t *testing.T) {
	l, c := startPair(t)
	relay := startRelay(t, c.self.Address)
	l.node.peers.update(c.self.Id, func(p *peer) { p.address = relay.address() })
	began := time.Now()
	for i := 1; i <= 20; i++ {
		l.roundTrip(t, c, ControlPath)
		relay.reset()
		until(t, "the reset is reported", func() bool { return len(l.matching(broken(c.self.Id, ControlPath))) == i })
	}
	if took := time.Since(began); took > deadline/2 {
		t.Errorf("20 reconnections took %v", took)
	}
	l.wantNone(t, "dead")
}

func TestFailedConnectionLeavesNoEndpoint(t *testing.T) {
	l := startLocal(t, testConfig(0, 1))
	absent := &messages.Worker{Id: newID(), Address: reservePort(t)}
	l.Learn(absent)
	for i := 1; i <= 5; i++ {
		l.send(absent.Id, ControlPath, "echo", &messages.Begun{})
		until(t, "the loss is reported", func() bool { return len(l.matching(broken(absent.Id, ControlPath))) == i })
	}
	l.node.remoting.open.Wait()
	l.log.wantNone(t, "failed to connect")
	l.wantNone(t, "dead") // It never answered there.
}

func TestForgetIsSilentAndALaterMessageConnects(t *testing.T) {
	l, c := startPair(t)
	for range 20 {
		l.roundTrip(t, c, ControlPath)
		l.Forget(c.self.Id)
	}
	l.node.remoting.open.Wait()
	l.wantNone(t, "broken")
	c.wantNone(t, "dead")
}

func TestEndpointsAreSmall(t *testing.T) {
	l, c := startPair(t)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	l.roundTrip(t, c, ControlPath)
	runtime.ReadMemStats(&after)
	if grew := after.TotalAlloc - before.TotalAlloc; grew > 4<<20 {
		t.Errorf("a connection each way allocated %d bytes", grew)
	}
}

func TestCloseSendsWhatWaits(t *testing.T) {
	l, c := startPair(t)
	l.roundTrip(t, c, ControlPath)
	for call := range uint64(10) {
		l.send(c.self.Id, ControlPath, "echo", &messages.Begun{Call: call})
	}
	l.Close()
	c.await(t, "begun 9")
	c.await(t, dead(l.Self().Id))
}

func TestCloseEndsWithAFrozenWorker(t *testing.T) {
	l, c := startPair(t, forceTLS)
	l.roundTrip(t, c, BulkPath)
	c.freeze(t)
	chunk := &messages.Chunk{Payload: make([]byte, 1<<20)}
	for range 32 {
		l.send(c.self.Id, BulkPath, "nobody", chunk)
	}
	l.send(c.self.Id, ControlPath, "nobody", chunk) // stuck in its handshake
	began := time.Now()
	l.Close()
	if took := time.Since(began); took > 4*time.Second { // gRPC and TLS would each wait 5 s.
		t.Errorf("Close took %v", took)
	}
}

func TestAddressesResolveOnlyWhereMeant(t *testing.T) {
	l := startLocal(t, testConfig(0, 1))
	l.System().Root.Send(actor.NewPID(l.Self().Address, "inbox"), &messages.Failure{Text: "private payload"})
	l.send(newID(), ControlPath, "inbox", &messages.Begun{Call: 1})
	l.System().Root.Send(actor.NewPID("lane:1", "x"), &messages.Begun{Call: 2})
	l.send(l.Self().Id, BulkPath, "inbox", &messages.Begun{Call: 3})
	if got := receive(t, l.inbox).(*messages.Begun).Call; got != 3 {
		t.Fatalf("got call %d, want 3", got)
	}
	l.log.wantNone(t, "connecting to remote address")
	l.log.wantNone(t, "private payload")
}

func TestLibrariesLogOnlyAtDebugLevel(t *testing.T) {
	l, c := startPair(t)
	l.roundTrip(t, c, ControlPath)
	c.kill()
	l.log.await(t, "lost connection")
	l.log.await(t, "library=memberlist")
	if all, debug := l.log.matching(""), l.log.matching("level=DEBUG"); len(all) > len(debug) {
		t.Errorf("log: %q", all)
	}
	l.log.wantNone(t, " message=")
}

func BenchmarkRoundTrip(b *testing.B) {
	for _, size := range []int{4, 256 << 10, 1 << 20} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			l, c := startPair(b)
			chunk := &messages.Chunk{Group: l.Self().Id, Payload: make([]byte, size)}
			b.SetBytes(int64(2 * size))
			for b.Loop() {
				l.send(c.self.Id, BulkPath, "echo", chunk)
				<-l.inbox
			}
		})
	}
}
