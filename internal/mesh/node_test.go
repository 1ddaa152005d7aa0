package mesh

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/rondo-go/rondo/messages"
)

func TestListenExplainsWhatIsWrong(t *testing.T) {
	usedTCP := startServer(t, func(net.Conn) {}).address()
	usedUDP := must(net.ListenPacket("udp", "127.0.0.1:0"))
	defer usedUDP.Close()
	for _, test := range []struct {
		change func(*Config)
		says   string
	}{
		{func(c *Config) { c.Bind = usedTCP }, "stop the process that has the port"},
		{func(c *Config) { c.Bind = usedUDP.LocalAddr().String() }, "stop the process that has the port"},
		{func(c *Config) { c.Join = []string{"no-port"} }, "RONDO_JOIN"},
		{func(c *Config) { c.Self = nil }, "no ID"},
		{func(c *Config) { c.Timeout = -1 }, "must be positive"},
		{func(c *Config) { c.Job = strings.Repeat("x", maxJobName+1) }, "RONDO_JOB"},
		{func(c *Config) { c.Self.Settings = strings.Repeat("x", 512) }, "shorten its settings"},
		{func(c *Config) { c.Plaintext, c.ForceTLS = true, true }, "both turned off and forced"},
	} {
		config := testConfig(0, 1)
		test.change(&config)
		_, err := Listen(config)
		wantError(t, err, test.says)
	}
}

func TestWorkersConnect(t *testing.T) {
	for name, change := range map[string]func(*Config){
		"over IPv6":          func(c *Config) { c.Bind = "[::1]:0" },
		"on a reserved port": func(c *Config) { c.Bind = reservePort(t) },
		"with no secret":     func(c *Config) { c.Job, c.Secret = "", "" },
		"with long names":    func(c *Config) { c.Job, c.Self.Settings = strings.Repeat("j", maxJobName), strings.Repeat("s", 450) },
		"by host name": func(c *Config) {
			for i, address := range c.Join {
				c.Join[i] = strings.Replace(address, "127.0.0.1", "localhost", 1)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			l, c := startPair(t, change)
			l.roundTrip(t, c, ControlPath)
		})
	}
}

// Gossip's own rounds are minutes apart here, so joining has to do it all.
func TestFirstFounderLearnsOfAll(t *testing.T) {
	const founders = 4
	for name, join := range map[string]func(all []string, index int) []string{
		"all addresses": func(all []string, _ int) []string { return all },
		"the first":     func(all []string, _ int) []string { return all[:1] },
		"the last":      func(all []string, _ int) []string { return all[founders-1:] },
		"a chain":       func(all []string, i int) []string { return all[max(i-1, 0):i] },
	} {
		t.Run(name, func(t *testing.T) {
			var addresses []string
			for range founders {
				addresses = append(addresses, reservePort(t))
			}
			config := func(i int) Config {
				c := testConfig(i, founders, join(addresses, i)...)
				c.Bind = addresses[i]
				return c
			}
			var children []*child
			for i := 1; i < founders; i++ {
				children = append(children, startChild(t, config(i)))
			}
			first := startLocal(t, config(0))
			for _, c := range children {
				first.await(t, found(c.self.Id))
				c.await(t, "found")
			}
		})
	}
}

func TestSilentJoinAddressDoesNotHoldUpTheNext(t *testing.T) {
	mute := startServer(t, func(net.Conn) {})
	c := startChild(t, testConfig(0, 1))
	startLocal(t, testConfig(-1, 0, mute.address(), c.self.Address)).await(t, found(c.self.Id))
}

// The latecomer has no Join addresses, like the far side of a partition.
func TestJoinAddressesAreTriedAgainToHeal(t *testing.T) {
	late := testConfig(-1, 0)
	late.Bind = reservePort(t)
	l, _ := startPair(t, func(c *Config) { c.Join, c.Timeout = append(c.Join, late.Bind), 200*time.Millisecond })
	l.await(t, found(startChild(t, late).self.Id))
}

func TestRestartAtTheSameAddressIsANewWorker(t *testing.T) {
	l, c := startPair(t)
	c.kill()
	config := testConfig(1, 2, l.Self().Address)
	config.Bind = c.self.Address
	restarted := startChild(t, config)
	l.await(t, found(restarted.self.Id))
	l.roundTrip(t, restarted, ControlPath)
	l.Probe(c.self.Id)
	l.await(t, dead(c.self.Id))
}

func wantEcho(t *testing.T, conn net.Conn) {
	t.Helper()
	must(io.WriteString(conn, "hello"))
	if got := must(io.ReadAll(io.LimitReader(conn, 5))); string(got) != "hello" {
		t.Errorf("got %q", got)
	}
}

func TestLaneOverTCP(t *testing.T) {
	for _, useTLS := range []bool{false, true} {
		t.Run(fmt.Sprint("tls=", useTLS), func(t *testing.T) {
			l, c := startPair(t, func(c *Config) { c.ForceTLS = useTLS })
			lane := must(l.DialLane(testContext(t), c.self.Id, TCPLane))
			defer lane.Conn.(*net.TCPConn).Close()
			conn := secured(lane)
			wantEcho(t, conn)
			if secure, ok := conn.(*tls.Conn); ok != useTLS || ok && secure.ConnectionState().Version != tls.VersionTLS13 {
				t.Errorf("the lane is a %T", conn)
			}
		})
	}
}

func TestDialLaneHonoursItsContext(t *testing.T) {
	l := startLocal(t, testConfig(0, 1))
	ctx, cancel := context.WithCancel(t.Context())
	mute := &messages.Worker{Id: newID(), Address: startServer(t, func(net.Conn) { cancel() }).address()}
	l.Learn(mute)
	if _, err := l.DialLane(ctx, mute.Id, TCPLane); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestClosedNetworkIsInert(t *testing.T) {
	l, c := startPair(t)
	l.Close()
	l.Close()
	l.Start(deaf{})
	l.Probe(c.self.Id)
	l.Forget(c.self.Id)
	l.send(c.self.Id, ControlPath, "echo", &messages.Begun{})
	if _, err := l.DialLane(t.Context(), c.self.Id, TCPLane); !errors.Is(err, net.ErrClosed) {
		t.Errorf("got %v", err)
	}
	must(Listen(testConfig(0, 1))).Close() // never started
	goleak.VerifyNone(t, goleak.IgnoreAnyFunction("github.com/rondo-go/rondo/internal/mesh.launchChild.func1"))
}
