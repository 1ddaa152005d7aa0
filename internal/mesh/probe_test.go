package mesh

import (
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rondo-go/rondo/messages"
)

func TestKillIsProvenByAClosedConnection(t *testing.T) {
	for name, connect := range map[string]func(*testing.T, *local, *child){
		"outgoing": func(t *testing.T, l *local, c *child) {
			l.send(c.self.Id, ControlPath, "echo", &messages.Begun{})
			c.await(t, "begun")
		},
		"incoming": func(t *testing.T, l *local, c *child) {
			l.roundTrip(t, c, ControlPath)
			l.Forget(c.self.Id)
			l.node.remoting.open.Wait()
		},
	} {
		t.Run(name, func(t *testing.T) {
			l, c := startPair(t)
			connect(t, l, c)
			c.kill()
			l.await(t, dead(c.self.Id))
		})
	}
}

func TestAnyDialReportsProof(t *testing.T) {
	l, c := startPair(t)
	c.kill()
	if _, err := l.DialLane(testContext(t), c.self.Id, LocalLane); err == nil {
		t.Fatal("reached a dead worker")
	}
	l.wantNone(t, "dead") // A local lane proves nothing.
	_, err := l.DialLane(testContext(t), c.self.Id, TCPLane)
	wantError(t, err, "dead")
	l.await(t, dead(c.self.Id))
}

func TestFreezeIsSuspectedAndNeverProof(t *testing.T) {
	l, c := startPair(t, func(c *Config) { c.Timeout = 500 * time.Millisecond })
	l.roundTrip(t, c, ControlPath)
	c.freeze(t)
	l.Probe(c.self.Id)
	l.await(t, suspected(c.self.Id))
	l.settled(t, c.self.Id)
	l.wantNone(t, "dead")

	before := len(l.matching(found(c.self.Id)))
	c.thaw(t)
	until(t, "gossip heals", func() bool { return len(l.matching(found(c.self.Id))) > before })
}

func TestPortTakenOverByAnotherJob(t *testing.T) {
	l, c := startPair(t)
	c.kill()
	config := testConfig(0, 1)
	config.Job, config.Secret, config.Bind = "another", "another", c.self.Address
	successor := startChild(t, config)
	l.send(c.self.Id, ControlPath, "echo", &messages.Begun{})
	l.await(t, dead(c.self.Id))
	l.wantNone(t, found(successor.self.Id))
	l.wantNone(t, "refused")
	successor.wantNone(t, "begun")
	successor.wantNone(t, "found")
}

func TestWorkerThatNeverAnsweredIsNeverProvenDead(t *testing.T) {
	l, c := startPair(t)
	for _, address := range []string{reservePort(t), c.self.Address} {
		stranger := &messages.Worker{Id: newID(), Address: address}
		l.Learn(stranger)
		if _, err := l.DialLane(testContext(t), stranger.Id, TCPLane); err == nil {
			t.Fatal("reached a worker that does not exist")
		}
	}
	l.wantNone(t, "dead")
}

// The stand-in answers once, then does what a dying process may do, and only
// then gives way to another worker.
func TestProbeOutlastsADyingProcess(t *testing.T) {
	for name, dying := range map[string]func(net.Conn){
		"resets":  func(conn net.Conn) { conn.Close() },
		"mute":    func(net.Conn) {},
		"garbage": func(conn net.Conn) { _, _ = conn.Write([]byte("SSH-2.0-x\r\n")) },
	} {
		t.Run(name, func(t *testing.T) {
			l := startLocal(t, testConfig(0, 2))
			first, second := testIdentity(testConfig(1, 2)), testIdentity(testConfig(1, 2))
			var dials atomic.Int32
			s := startServer(t, func(conn net.Conn) {
				switch count := dials.Add(1); {
				case count == 1:
					_, _ = first.answer(conn, false, servesAll, openGate{})
				case count <= 3:
					dying(conn)
				default:
					_, _ = second.answer(conn, false, servesAll, openGate{})
				}
			})
			l.Learn(&messages.Worker{Id: first.self.Id, Address: s.address()})
			must(l.DialLane(testContext(t), first.self.Id, TCPLane)).Conn.Close()
			l.Probe(first.self.Id)
			l.await(t, dead(first.self.Id))
			if dials.Load() < 4 {
				t.Errorf("dead after %d dials", dials.Load())
			}
		})
	}
}

func BenchmarkKillToProof(b *testing.B) {
	l := startLocal(b, testConfig(0, 2))
	var total time.Duration
	for b.Loop() {
		c := startChild(b, testConfig(1, 2, l.Self().Address))
		l.await(b, found(c.self.Id))
		l.roundTrip(b, c, ControlPath)
		began := time.Now()
		check(b, c.cmd.Process.Kill())
		l.await(b, dead(c.self.Id))
		total += time.Since(began)
	}
	b.ReportMetric(float64(total.Microseconds())/float64(b.N), "µs/proof")
}
