package mesh

import (
	"log/slog"
	"testing"
	"testing/synctest"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/proto"

	"github.com/rondo-go/rondo/messages"
)

// onFabric runs a test with workers 1, 2 and 3, which have found each other.
func onFabric(t *testing.T, test func(t *testing.T, f *Fabric, one, two, three *worker)) {
	synctest.Test(t, func(t *testing.T) {
		f := NewFabric()
		attach := func(id uint64) *worker {
			return startWorker(t, f.Attach(&messages.Worker{Id: id}, slog.New(slog.DiscardHandler)))
		}
		one, two, three := attach(1), attach(2), attach(3)
		one.heard(t, found(2), found(3))
		two.heard(t, found(1), found(3))
		three.heard(t, found(1), found(2))
		test(t, f, one, two, three)
	})
}

// heard takes all events once the fabric is at rest, and compares them.
func (w *worker) heard(t *testing.T, want ...string) {
	t.Helper()
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	if diff := cmp.Diff(want, w.events); diff != "" {
		t.Errorf("events of worker %d (-want +got):\n%s", w.Self().Id, diff)
	}
	w.events = nil
}

// got does the same for the calls that arrived.
func (w *worker) got(t *testing.T, want ...uint64) {
	t.Helper()
	synctest.Wait()
	var calls []uint64
	for len(w.inbox) > 0 {
		calls = append(calls, (<-w.inbox).(*messages.Begun).Call)
	}
	if diff := cmp.Diff(want, calls, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("messages to worker %d (-want +got):\n%s", w.Self().Id, diff)
	}
}

func (w *worker) post(to uint64, path Path, calls ...uint64) {
	for _, call := range calls {
		w.send(to, path, "inbox", &messages.Begun{Call: call})
	}
}

// hold stops deliveries until the returned function is called.
func hold(f *Fabric) (release func()) {
	released := make(chan struct{})
	f.Intercept(func(uint64, uint64, proto.Message) { <-released })
	return func() { close(released) }
}

func death(worker uint64) []string {
	return []string{broken(worker, ControlPath), broken(worker, BulkPath), dead(worker)}
}

func TestFabricDeliversCopiesInOrder(t *testing.T) {
	onFabric(t, func(t *testing.T, _ *Fabric, one, two, _ *worker) {
		one.post(2, BulkPath, 1, 2, 3)
		two.got(t, 1, 2, 3)
		sent := &messages.Chunk{Payload: []byte{1}}
		one.send(2, BulkPath, "inbox", sent)
		receive(t, two.inbox).(*messages.Chunk).Payload[0]++
		if sent.Payload[0] != 1 {
			t.Error("the receiver shares the sender's memory")
		}
	})
}

func TestFabricCarriesOnlyRondoMessagesToKnownWorkers(t *testing.T) {
	onFabric(t, func(t *testing.T, _ *Fabric, one, two, _ *worker) {
		one.System().Root.Stop(one.PID(2, ControlPath, "inbox"))
		one.send(2, ControlPath, "inbox", &actor.PoisonPill{})
		one.post(2, ControlPath, 1)
		two.got(t, 1)
		one.post(9, ControlPath, 1)
		one.Probe(9)
		one.Probe(2)
		one.heard(t)
		_, err := one.DialLane(t.Context(), 2, TCPLane)
		wantError(t, err, "no lanes")
	})
}

func TestFabricControlNeverWaitsBehindBulk(t *testing.T) {
	onFabric(t, func(t *testing.T, f *Fabric, one, two, _ *worker) {
		release := hold(f)
		one.post(2, BulkPath, 1)
		two.got(t)
		f.Intercept(nil)
		one.post(2, ControlPath, 2)
		two.got(t, 2)
		release()
		two.got(t, 1)
	})
}

func TestFabricCutAndHeal(t *testing.T) {
	onFabric(t, func(t *testing.T, f *Fabric, one, two, three *worker) {
		f.Cut(1, 2)
		one.post(2, BulkPath, 1)
		two.post(1, BulkPath, 2)
		two.got(t)
		one.got(t, 2)
		one.heard(t, suspected(2))
		two.heard(t, suspected(1))
		f.Heal()
		one.heard(t, found(2), broken(2, BulkPath))
		two.heard(t, found(1))
		three.heard(t)
		one.post(2, BulkPath, 3)
		two.got(t, 3)
	})
}

func TestFabricCrashIsProvenOnlyToThoseWhoReachIt(t *testing.T) {
	onFabric(t, func(t *testing.T, f *Fabric, one, two, three *worker) {
		f.Cut(1, 3)
		f.Crash(3)
		three.post(2, ControlPath, 1)
		two.got(t)
		two.heard(t, death(3)...)
		one.Probe(3)
		one.heard(t, suspected(3))
		f.Heal()
		one.Probe(3)
		one.heard(t, dead(3))
		two.post(3, BulkPath, 1)
		two.heard(t, broken(3, BulkPath), dead(3))
		three.got(t)
		three.heard(t, suspected(1))
	})
}

func TestFabricInterceptStrikesInMidStream(t *testing.T) {
	onFabric(t, func(t *testing.T, f *Fabric, one, two, _ *worker) {
		f.Intercept(func(from, to uint64, m proto.Message) {
			if to == 2 && m.(*messages.Begun).Call == 2 {
				f.Crash(from)
			}
		})
		one.post(2, BulkPath, 1, 2, 3)
		two.got(t, 1)
		two.heard(t, death(1)...)
	})
}

func TestFabricResetAndForgetDropWhatIsInFlight(t *testing.T) {
	onFabric(t, func(t *testing.T, f *Fabric, one, two, three *worker) {
		release := hold(f)
		one.post(2, BulkPath, 1, 2)
		one.post(3, BulkPath, 1, 2)
		synctest.Wait()
		f.Reset(1, 2)
		one.Forget(3)
		one.post(2, BulkPath, 3)
		one.post(3, BulkPath, 3)
		release()
		two.got(t, 3)
		three.got(t, 3)
		one.heard(t, broken(2, ControlPath), broken(2, BulkPath))
		two.heard(t, broken(1, ControlPath), broken(1, BulkPath))
	})
}

func TestFabricQueueIsBounded(t *testing.T) {
	onFabric(t, func(t *testing.T, f *Fabric, one, two, _ *worker) {
		release := hold(f)
		one.post(2, BulkPath, 1)
		synctest.Wait()
		chunk := &messages.Chunk{Payload: make([]byte, 1<<20)}
		for range MaxQueued >> 20 {
			one.send(2, BulkPath, "inbox", chunk)
		}
		release()
		two.got(t)
		one.heard(t, broken(2, BulkPath))
	})
}

func TestFabricCloseDeliversFirst(t *testing.T) {
	onFabric(t, func(t *testing.T, f *Fabric, one, two, _ *worker) {
		release := hold(f)
		one.post(2, ControlPath, 1, 2)
		go one.Close()
		two.heard(t)
		release()
		two.got(t, 1, 2)
		two.heard(t, death(1)...)
	})
}

func TestFabricCloseEndsWhileADeliveryIsHeld(t *testing.T) {
	onFabric(t, func(t *testing.T, f *Fabric, one, two, _ *worker) {
		defer hold(f)()
		one.post(2, ControlPath, 1)
		one.Close()
		two.heard(t, death(1)...)
	})
}
