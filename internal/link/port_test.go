package link

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"
)

func TestAPortWakesASleeperOnce(t *testing.T) {
	h := joinedHub(t)
	if !h.first.port.sleep(false) {
		t.Fatal("a port with no news would not sleep")
	}
	h.offer(ownWorker, "first")
	h.offer(ownWorker, "second")
	if len(h.first.wakes) != 1 || len(h.second.wakes) != 0 {
		t.Fatalf("the receiver was woken %d times, and its neighbour %d", len(h.first.wakes), len(h.second.wakes))
	}
	h.first.expect(t, "first", "second")
}

func TestAPortWithNewsDoesNotSleep(t *testing.T) {
	h := joinedHub(t)
	for want, bring := range map[string]func(){
		"frame":    func() { h.offer(ownWorker, "frame") },
		"writable": func() { h.first.port.notifyRoom(h.Link(peerWorker)) },
	} {
		if bring(); h.first.sleepOnLanes() {
			t.Fatalf("it slept with %q to hear", want)
		}
		h.first.expect(t, want)
	}
}

func TestASleepThatIsInterruptedLeavesNothingBehind(t *testing.T) {
	h := joinedHub(t)
	port := h.first.port
	for _, interrupt := range []func(){port.Rest, func() { port.Poll(true) }} {
		if h.first.sleepOnLanes(); !h.watcher.needed() {
			t.Fatal("nobody watches the lanes for a sleeper")
		}
		if interrupt(); h.watcher.clients.Load() != 0 {
			t.Fatal("the watcher still has a client")
		}
		if h.offer(ownWorker, "late"); len(h.first.wakes) > 0 {
			t.Fatal("a reducer that is not asleep was woken")
		}
		h.first.expect(t, "late")
	}
}

// Each frame comes just as its receiver goes to sleep.
func TestAPortLosesNoWakeUp(t *testing.T) {
	h := joinedHub(t)
	local := h.Link(ownWorker)
	next := make(chan string)
	var sender sync.WaitGroup
	defer sender.Wait()
	defer close(next)
	sender.Go(func() {
		for text := range next {
			local.Send(h.second.port, &Header{To: ownReplica}, []byte(text))
		}
	})
	for i := range 5000 {
		next <- fmt.Sprint(i)
		h.first.expect(t, fmt.Sprint(i))
	}
}

func TestAReducerThatPollsALaneWakesTheOwnersOfOtherFrames(t *testing.T) {
	h := joinedHub(t)
	h.offer(peerWorker, "early")
	peer := h.connectPeer(t)
	h.first.expect(t, "writable")
	h.second.port.sleep(false)
	_, err := peer.Conn.Write(slices.Concat(encoded(Header{To: ownReplica + 1}, []byte("yours")), encoded(Header{To: ownReplica}, []byte("mine"))))
	must(t, err)
	for began := time.Now(); len(h.first.heard) == 0 && time.Since(began) < patience; {
		h.first.port.Poll(true)
	}
	await(t, h.second.wakes, "a wake-up")
	h.first.expect(t, "mine")
	h.second.expect(t, "yours")
}

func TestTheWatcherTakesOverWhenTheLastSpinnerRests(t *testing.T) {
	h := joinedHub(t)
	peer := h.connectPeer(t)
	h.second.spin()
	if h.first.sleepOnLanes(); h.watcher.needed() {
		t.Fatal("the watcher is needed while a reducer spins")
	}
	_, err := peer.Conn.Write(encoded(Header{To: ownReplica}, []byte("frame")))
	must(t, err)
	h.second.port.Rest()
	await(t, h.first.wakes, "a wake-up")
	h.first.expect(t, "frame")
}

func TestOnlyOneReducerSpinsOnACoreAndNotForEver(t *testing.T) {
	h := joinedHub(t)
	h.cores.roomy.Store(false)
	h.cores.shared.Store(true)
	h.cores.count.Store(1)
	if !h.first.spin() || h.second.spin() {
		t.Fatal("the first reducer slept, or the second spins too")
	}
	for polls := 1; h.first.spin(); polls++ {
		if polls > idlePolls {
			t.Fatal("the reducer never sleeps")
		}
	}
	if !h.watcher.needed() {
		t.Fatal("a reducer that sleeps has kept its core")
	}
}

func TestASweepReachesFramesThatAreQueued(t *testing.T) {
	h := joinedHub(t)
	for epoch, text := range []string{"stale", "fresh"} {
		h.Link(ownWorker).Send(nil, &Header{To: ownReplica, Epoch: uint64(epoch)}, []byte(text))
	}
	h.first.port.Sweep(func(key Key) bool { return key.Epoch == 0 })
	h.first.expect(t, "fresh")
}

func TestAClosedPortKeepsNoFrame(t *testing.T) {
	h := joinedHub(t)
	port := h.first.port
	port.Early.Put(&Frame{})
	h.offer(ownWorker, "before")
	port.Close()
	h.offer(ownWorker, "after")
	if h.first.expect(t); port.Early.Take(Key{}, nil) != nil {
		t.Fatal("the stash kept a frame")
	}
}

func TestAReducerThatStopsPollingLanesLeavesThemToTheWatcher(t *testing.T) {
	h := joinedHub(t)
	h.first.spin()
	h.second.sleepOnLanes()
	if h.first.port.LeaveLanes(); !h.watcher.needed() {
		t.Fatal("nobody polls the lanes for the reducer that sleeps")
	}
}
