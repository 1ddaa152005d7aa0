package mesh

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/rondo-go/rondo/messages"
)

// deadline only ends tests that have failed.
const deadline = 20 * time.Second

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func receive[T any](t testing.TB, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(deadline):
		t.Fatal("nothing arrived")
		panic("unreachable")
	}
}

// until waits for a condition that nothing announces.
func until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	ticker := time.NewTicker(time.Millisecond)
	defer ticker.Stop()
	for end := time.Now().Add(deadline); !holds(); <-ticker.C {
		if time.Now().After(end) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

// journal records events, as text, for tests to wait for.
type journal struct {
	mu      sync.Mutex
	events  []string
	changed chan struct{}
}

func newJournal() *journal { return &journal{changed: make(chan struct{})} }

func (j *journal) add(event string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.events = append(j.events, event)
	close(j.changed)
	j.changed = make(chan struct{})
}

func (j *journal) Write(line []byte) (int, error) {
	j.add(string(line))
	return len(line), nil
}

func (j *journal) snapshot() ([]string, <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.events), j.changed
}

func (j *journal) matching(text string) []string {
	events, _ := j.snapshot()
	return slices.DeleteFunc(events, func(event string) bool { return !strings.Contains(event, text) })
}

// await returns the first event that contains text.
func (j *journal) await(t testing.TB, text string) string {
	t.Helper()
	for limit := time.After(deadline); ; {
		events, changed := j.snapshot()
		if found := j.matching(text); len(found) > 0 {
			return found[0]
		}
		select {
		case <-changed:
		case <-limit:
			t.Fatalf("no %q in %q", text, events)
		}
	}
}

func (j *journal) wantNone(t testing.TB, text string) {
	t.Helper()
	if found := j.matching(text); len(found) > 0 {
		t.Fatalf("unwanted events: %q", found)
	}
}

func found(worker uint64) string             { return fmt.Sprintf("found %d.", worker) }
func suspected(worker uint64) string         { return fmt.Sprintf("suspected %d.", worker) }
func broken(worker uint64, path Path) string { return fmt.Sprintf("broken %d/%d.", worker, path) }
func dead(worker uint64) string              { return fmt.Sprintf("dead %d.", worker) }

func starved(worker uint64, delay time.Duration) string {
	return fmt.Sprintf("starved %d for %v.", worker, delay)
}

type reporter struct {
	report func(string)
	lane   func(*LaneConn)
}

func (r reporter) Found(w *messages.Worker)                   { r.report(found(w.Id)) }
func (r reporter) Suspected(worker uint64)                    { r.report(suspected(worker)) }
func (r reporter) Broken(worker uint64, path Path)            { r.report(broken(worker, path)) }
func (r reporter) Dead(worker uint64)                         { r.report(dead(worker)) }
func (r reporter) Starved(worker uint64, delay time.Duration) { r.report(starved(worker, delay)) }
func (r reporter) Refused(err error)                          { r.report("refused: " + err.Error()) }
func (r reporter) LaneAccepted(lane *LaneConn)                { r.lane(lane) }

// worker is a started Network in this process, with an actor named inbox.
type worker struct {
	Network
	*journal
	inbox chan proto.Message
}

func startWorker(t testing.TB, n Network) *worker {
	w := &worker{n, newJournal(), make(chan proto.Message, 4096)}
	must(SpawnNamed(n.System().Root, actor.PropsFromFunc(func(c actor.Context) {
		if m, ok := c.Message().(proto.Message); ok && isRondoType(string(proto.MessageName(m))) {
			w.inbox <- m
		}
	}, actor.WithDispatcher(actor.NewSynchronizedDispatcher(300))), "inbox"))
	n.Start(reporter{w.add, echoLane})
	t.Cleanup(n.Close)
	return w
}

func (w *worker) send(to uint64, path Path, name string, m proto.Message) {
	w.System().Root.Send(w.PID(to, path, name), m)
}

// local is a worker on real sockets.
type local struct {
	*worker
	node *node
	log  *journal
}

func startLocal(t testing.TB, config Config) *local {
	t.Helper()
	log := newJournal()
	config.Logger = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	n, err := Listen(config)
	check(t, err)
	return &local{startWorker(t, n), n.(*node), log}
}

// roundTrip has a child echo a message on a path.
func (l *local) roundTrip(t testing.TB, c *child, path Path) {
	t.Helper()
	var m proto.Message = &messages.Control{From: l.Self().Id, Epoch: 7}
	if path == BulkPath {
		m = &messages.Chunk{Group: l.Self().Id, Payload: []byte("payload")}
	}
	l.send(c.self.Id, path, "echo", m)
	if got := receive(t, l.inbox); !proto.Equal(got, m) {
		t.Fatalf("got %v, want %v", got, m)
	}
}

// settled waits until no probe of a worker runs.
func (l *local) settled(t testing.TB, worker uint64) {
	t.Helper()
	until(t, "the probe ends", func() bool {
		p, _ := l.node.peers.get(worker)
		return !p.probing
	})
}

// testConfig describes a founder. Its failure timeout is so long that gossip
// finds nothing out within a test.
func testConfig(index, founders int, join ...string) Config {
	return Config{
		Self: &messages.Worker{Id: newID(), Founder: int32(index), Founders: uint32(founders)},
		Job:  "test", Secret: "secret", Join: join, Timeout: time.Hour,
	}
}

// startPair returns two workers that have found each other.
func startPair(t testing.TB, adjust ...func(*Config)) (*local, *child) {
	t.Helper()
	adjusted := func(config Config) Config {
		for _, change := range adjust {
			change(&config)
		}
		return config
	}
	l := startLocal(t, adjusted(testConfig(0, 2)))
	c := startChild(t, adjusted(testConfig(1, 2, l.Self().Address)))
	l.await(t, found(c.self.Id))
	c.await(t, found(l.Self().Id))
	return l, c
}

func forceTLS(c *Config) { c.ForceTLS = true }

func secured(lane *LaneConn) net.Conn {
	if lane.Secure == nil {
		return lane.Conn
	}
	return lane.Secure(lane.Conn)
}

// testIdentity lets a test shake hands without a node.
func testIdentity(c Config) identity {
	return identity{c.Self, WireVersion, c.Job, must(deriveKeys(c.Secret, c.Job)).handshake, c.Plaintext}
}

func dialRaw(t testing.TB, address string) net.Conn {
	t.Helper()
	conn := must(net.Dial("tcp", address))
	t.Cleanup(func() { conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(deadline)))
	return conn
}

func testContext(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), deadline)
	t.Cleanup(cancel)
	return ctx
}

// newID is random because local lanes are named after it, host-wide.
func newID() uint64 { return rand.Uint64() | 1 }
