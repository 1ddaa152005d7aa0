package mesh

import (
	"net"
	"runtime"
	"testing"
)

// refuseNewConnections makes later dials to a child meet a closed port, as a
// firewall would, and leaves open connections alone.
func (l *local) refuseNewConnections(t *testing.T, c *child) {
	closed := reservePort(t)
	l.node.peers.update(c.self.Id, func(p *peer) { p.address = closed })
}

func TestARefusalIsNoSignOfDeathWhileAConnectionIsOpen(t *testing.T) {
	lane := func(kind LaneKind) func(*testing.T, *local, *child) {
		return func(t *testing.T, l *local, c *child) {
			if runtime.GOOS != "linux" {
				t.Skip("only Linux shows which lanes are open")
			}
			lane := must(l.DialLane(testContext(t), c.self.Id, kind))
			t.Cleanup(func() { lane.Conn.Close() })
			wantEcho(t, lane.Conn)
		}
	}
	for name, connect := range map[string]func(*testing.T, *local, *child){
		"remoting": func(t *testing.T, l *local, c *child) { l.roundTrip(t, c, ControlPath) },
		"incoming only": func(t *testing.T, l *local, c *child) {
			l.roundTrip(t, c, ControlPath)
			l.Forget(c.self.Id)
			l.node.remoting.open.Wait()
		},
		"a TCP lane":   lane(TCPLane),
		"a local lane": lane(LocalLane),
	} {
		t.Run(name, func(t *testing.T) {
			l, c := startPair(t)
			connect(t, l, c)
			l.refuseNewConnections(t, c)
			_, err := l.DialLane(testContext(t), c.self.Id, TCPLane)
			wantError(t, err, "refused")
			l.wantNone(t, "dead")

			c.kill()
			l.Probe(c.self.Id)
			l.await(t, dead(c.self.Id))
		})
	}
}

// A lane's owner keeps a descriptor of its own, and tells nobody when it closes that.
func TestALaneCountsUntilItsLastDescriptorIsClosed(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shows which lanes are open")
	}
	l, c := startPair(t)
	lane := must(l.DialLane(testContext(t), c.self.Id, TCPLane))
	own := must(lane.Conn.(*net.TCPConn).File())
	lane.Conn.Close()
	if !l.Connected(c.self.Id) || l.Connected(newID()) {
		t.Error("the lane should count, and for its own worker only")
	}
	own.Close()
	if l.Connected(c.self.Id) {
		t.Error("the closed lane still counts")
	}
}
