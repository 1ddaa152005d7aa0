package link

import (
	"errors"
	"io"
	"net"
	"testing"
	"time"
)

func TestStreamsNeeded(t *testing.T) {
	const roundTrip = 50 * time.Millisecond
	for name, c := range map[string]struct {
		in   traffic // In one second.
		want int
	}{
		"slow":                  {traffic{streams: 2, delivered: 1e6, packets: 1000, roundTrip: roundTrip}, 2},
		"held back by streams":  {traffic{streams: 4, delivered: 220e6, packets: 1000, roundTrip: roundTrip}, 6},
		"lossy":                 {traffic{streams: 4, delivered: 1e6, packets: 1000, resent: 20, roundTrip: roundTrip}, 8},
		"overflowing its queue": {traffic{streams: 4, delivered: 1e6, packets: 1000, resent: 20, roundTrip: 2 * roundTrip}, 2},
		"a rare loss":           {traffic{streams: 4, delivered: 1e6, packets: 1000, resent: 1, roundTrip: roundTrip}, 2},
	} {
		if got := streamsNeeded(traffic{}, c.in, time.Second, roundTrip); got != c.want {
			t.Errorf("%s: %d streams, want %d", name, got, c.want)
		}
	}
}

// striped returns a hub whose link has so many lanes, and the peer's ends of them.
func striped(t *testing.T, lanes int) (*testHub, []net.Conn) {
	h := joinedHub(t)
	var peers []net.Conn
	for i := range lanes {
		ends := connectTCP(t)
		t.Cleanup(func() { ends[0].Conn.Close() })
		must(t, ends[0].Conn.SetDeadline(time.Now().Add(patience)))
		lane, err := h.establish(ends[1], false)
		must(t, err)
		if i == 0 {
			h.Link(peerWorker).attach(lane)
		} else {
			h.Link(peerWorker).attachStripe(lane)
		}
		peers = append(peers, ends[0].Conn)
	}
	return h, peers
}

func TestLargeFramesTakeTheLanesInTurnAndSmallOnesTheFirst(t *testing.T) {
	h, peers := striped(t, 3)
	send := func(size int, readers ...net.Conn) {
		for range readers {
			if !h.Link(peerWorker).Send(h.first.port, &Header{}, make([]byte, size)) {
				t.Fatal("a frame was refused")
			}
		}
		for _, reader := range readers {
			_, err := io.ReadFull(reader, make([]byte, headerSize+size))
			must(t, err)
		}
	}
	send(minStriped, peers...)
	send(10, peers[0], peers[0])
}

func TestALinkLosesAllItsLanesWithAnyOne(t *testing.T) {
	for lost := range 3 {
		h, peers := striped(t, 3)
		h.first.sleepOnLanes()
		must(t, peers[lost].Close())
		_ = await(t, h.breaks, "word of the break")
		if _, err := peers[(lost+1)%3].Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Fatalf("another lane gave %v", err)
		}
		if h.offer(peerWorker, "lost") {
			t.Fatal("a broken link took a frame")
		}
	}
}

func TestIdleLanesCostAPollLittleAndAreStillHeard(t *testing.T) {
	const lanes = 20
	h, peers := striped(t, lanes)
	h.offer(peerWorker, "warms the first lane")
	h.Tick()
	p := &h.first.port.poller
	looks := 0
	for range 10 * lanes {
		looks += len(p.choose(false))
	}
	if looks > 2*10*lanes {
		t.Fatalf("%d polls looked at %d lanes", 10*lanes, looks)
	}
	_, err := peers[lanes-1].Write(encoded(Header{To: ownReplica}, []byte("cold")))
	must(t, err)
	for began := time.Now(); len(h.first.heard) == 0 && time.Since(began) < patience; {
		h.first.port.Poll(true)
	}
	h.first.expect(t, "cold")
	if warm := len(*h.lanes.warm.Load()); warm != 2 {
		t.Fatalf("%d lanes are warm, want the two that were used", warm)
	}
}
