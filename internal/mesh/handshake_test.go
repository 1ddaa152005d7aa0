package mesh

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/rondo-go/rondo/messages"
)

var askProbe = terms{worker: anyWorker, purpose: messages.Hello_PURPOSE_PROBE}

func servesAll(messages.Hello_Purpose) bool { return true }

var mismatches = []struct {
	name   string
	change func(*Config, *uint32)
	says   string
}{
	{"secret", func(c *Config, _ *uint32) { c.Secret = "other" }, "RONDO_SECRET"},
	{"no secret", func(c *Config, _ *uint32) { c.Secret = "" }, "RONDO_SECRET"},
	{"job", func(c *Config, _ *uint32) { c.Job = "other" }, "RONDO_JOB"},
	{"version", func(_ *Config, version *uint32) { *version++ }, "wire version"},
	{"plaintext", func(c *Config, _ *uint32) { c.Plaintext = true }, "encryption turned off"},
}

func mismatched(change func(*Config, *uint32)) identity {
	config, version := testConfig(1, 2), uint32(WireVersion)
	change(&config, &version)
	id := testIdentity(config)
	id.version = version
	return id
}

func wantClosed(t testing.TB, conn net.Conn) {
	t.Helper()
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("the connection stayed open")
	}
}

func TestListenerRefusesMismatchAndWarnsOnce(t *testing.T) {
	for _, test := range mismatches {
		t.Run(test.name, func(t *testing.T) {
			l := startLocal(t, testConfig(0, 2))
			for range 3 {
				conn := dialRaw(t, l.Self().Address)
				_, err := mismatched(test.change).introduce(conn, askProbe)
				wantError(t, err, test.says)
				wantClosed(t, conn)
			}
			l.Close()
			warnings := l.log.matching("level=WARN")
			if len(warnings) != 1 || len(l.log.matching(test.says)) != 1 {
				t.Errorf("warnings: %q", warnings)
			}
			l.wantNone(t, "found")
		})
	}
}

func TestMismatchAtJoinAddressIsRefusedOnce(t *testing.T) {
	for _, test := range mismatches {
		t.Run(test.name, func(t *testing.T) {
			other, answered := mismatched(test.change), make(chan error, 1024)
			s := startServer(t, func(conn net.Conn) {
				_, err := other.answer(conn, false, servesAll, openGate{})
				answered <- err
			})
			l := startLocal(t, testConfig(0, 2, s.address()))
			for range 3 {
				wantError(t, receive(t, answered), test.says)
			}
			l.await(t, test.says)
			if refusals := l.matching("refused: "); len(refusals) != 1 {
				t.Errorf("refusals: %q", refusals)
			}
		})
	}
}

func TestDiallerRefusesListenerWithoutTheSecret(t *testing.T) {
	s := startServer(t, func(conn net.Conn) {
		frames := newTranscript(conn, []byte("wrong key"))
		_ = frames.send(&messages.Greeting{WireVersion: WireVersion, Job: []byte("test"), Worker: 1})
		_ = frames.receive(new(messages.Hello))
		_, _ = frames.receiveProof()
		_ = frames.sendProven(new(messages.Welcome))
	})
	_, err := testIdentity(testConfig(0, 1)).introduce(dialRaw(t, s.address()), askProbe)
	wantError(t, err, "RONDO_SECRET")
}

type readWriter struct {
	io.Reader
	io.Writer
}

func TestRepeatedHelloIsRefused(t *testing.T) {
	l := startLocal(t, testConfig(0, 2))
	var recorded bytes.Buffer
	conn := dialRaw(t, l.Self().Address)
	must(testIdentity(testConfig(1, 2)).introduce(readWriter{conn, io.MultiWriter(conn, &recorded)}, askProbe))

	conn = dialRaw(t, l.Self().Address)
	must(conn.Write(recorded.Bytes()))
	frames := newTranscript(conn, nil)
	check(t, frames.receive(new(messages.Greeting)))
	_, err := awaitWelcome(frames)
	wantError(t, err, "RONDO_SECRET")
}

func TestUnknownPurposeIsRefused(t *testing.T) {
	l := startLocal(t, testConfig(0, 2))
	_, err := testIdentity(testConfig(1, 2)).introduce(dialRaw(t, l.Self().Address), terms{purpose: 99})
	wantError(t, err, "not understood")
}

var badFrames = []string{"GET / HTTP/1.1\r\n\r\n", frameMagic + "\xff\xff", frameMagic + "\x00\x02\xff\xff"}

func TestBadInputAtThePortCostsOnlyItsConnection(t *testing.T) {
	l, c := startPair(t)
	packets := must(net.Dial("udp", l.Self().Address))
	defer packets.Close()
	for _, frame := range badFrames {
		conn := dialRaw(t, l.Self().Address)
		must(io.WriteString(conn, frame))
		wantClosed(t, conn)
		must(io.WriteString(packets, frame))
	}
	must(packets.Write(nil))
	l.log.await(t, "not a Rondo handshake")
	l.roundTrip(t, c, ControlPath)
}

func TestIdleConnectionsCannotShutWorkersOut(t *testing.T) {
	l, c := startPair(t)
	oldest := dialRaw(t, l.Self().Address)
	for range maxPending {
		dialRaw(t, l.Self().Address)
	}
	wantClosed(t, oldest)
	l.roundTrip(t, c, ControlPath)
}

func TestHandshakeHasADeadline(t *testing.T) {
	config := testConfig(0, 1)
	config.Timeout = 1
	wantClosed(t, dialRaw(t, startLocal(t, config).Self().Address))
}

func TestTLSAcceptsOnlyTheJobsKey(t *testing.T) {
	ours := must(deriveKeys("secret", "job")).tls
	// It accepts anyone, so that only our end can object.
	lenient := must(deriveKeys("other", "job")).tls
	lenient.VerifyConnection = nil
	shake := func(client, server *tls.Config) (clientErr, serverErr error) {
		served := make(chan error, 1)
		s := startServer(t, func(conn net.Conn) { served <- tls.Server(conn, server).Handshake() })
		return tls.Client(dialRaw(t, s.address()), client).Handshake(), receive(t, served)
	}
	check(t, errors.Join(shake(ours, must(deriveKeys("secret", "job")).tls)))
	err, _ := shake(ours, lenient)
	wantError(t, err, "not this job's")
	_, err = shake(lenient, ours)
	wantError(t, err, "not this job's")
}

func TestTLSHidesMessagesIfEitherEndWantsIt(t *testing.T) {
	for name, force := range map[string][2]bool{"neither": {}, "dialler": {true, false}, "listener": {false, true}} {
		t.Run(name, func(t *testing.T) {
			ours, theirs := testConfig(0, 2), testConfig(1, 2)
			ours.ForceTLS, theirs.ForceTLS = force[0], force[1]
			l, c, tap := startLocal(t, ours), startChild(t, theirs), newJournal()
			l.Learn(&messages.Worker{Id: c.self.Id, Address: startRelay(t, c.self.Address, tap).address()})
			l.roundTrip(t, c, BulkPath)
			if visible := len(tap.matching("payload")) > 0; visible != (name == "neither") {
				t.Errorf("payload visible: %v", visible)
			}
		})
	}
}

// between is a connection of which only the addresses are real.
type between struct {
	net.Conn
	local, remote string
}

func (b between) LocalAddr() net.Addr  { return &net.TCPAddr{IP: net.ParseIP(b.local)} }
func (b between) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(b.remote)} }

func TestLeavesHost(t *testing.T) {
	for conn, want := range map[between]bool{
		{local: "127.0.0.1", remote: "127.0.0.2"}:     false,
		{local: "::1", remote: "::1"}:                 false,
		{local: "192.0.2.1", remote: "192.0.2.1"}:     false,
		{local: "192.0.2.1", remote: "192.0.2.2"}:     true,
		{local: "2001:db8::1", remote: "2001:db8::2"}: true,
	} {
		if got := leavesHost(conn); got != want {
			t.Errorf("%s to %s: got %v", conn.local, conn.remote, got)
		}
		if got := reachableAsAdvertised(&messages.Worker{Address: "127.0.0.1:1"}, conn); got == want {
			t.Errorf("%s to %s: a loopback address is trusted: %v", conn.local, conn.remote, got)
		}
	}
}

// No input that was made without the key gets through either end.
func FuzzHandshake(f *testing.F) {
	id := testIdentity(testConfig(0, 2))
	id.self.Id = 1
	frames := func(first, proven proto.Message) []byte {
		var out bytes.Buffer
		t := newTranscript(&out, []byte("wrong key"))
		if first != nil {
			check(f, t.send(first))
		}
		check(f, t.sendProven(proven))
		return out.Bytes()
	}
	f.Add(frames(nil, id.hello(terms{worker: 1, purpose: messages.Hello_PURPOSE_LANE})))
	f.Add(frames(&messages.Greeting{WireVersion: id.version, Job: []byte(id.job), Worker: 2}, new(messages.Welcome)))
	for _, frame := range badFrames {
		f.Add([]byte(frame))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		if _, err := id.answer(readWriter{bytes.NewReader(input), io.Discard}, false, servesAll, openGate{}); err == nil {
			t.Error("the listener accepted")
		}
		if _, err := id.introduce(readWriter{bytes.NewReader(input), io.Discard}, askProbe); err == nil {
			t.Error("the dialler accepted")
		}
	})
}
