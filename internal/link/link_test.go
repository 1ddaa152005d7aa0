package link

import (
	"bytes"
	"io"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestCreditIsNeverOverdrawnAndAllComesBack(t *testing.T) {
	const size = creditLimit/2 - 1
	var l Link
	var held atomic.Int64
	var senders sync.WaitGroup
	for range 8 {
		senders.Go(func() {
			for range 2000 {
				if !l.Charge(size) {
					continue
				}
				if now := held.Add(size); now > creditLimit {
					t.Errorf("%d bytes of credit are in use", now)
				}
				held.Add(-size)
				l.Refund(size)
			}
		})
	}
	senders.Wait()
	if l.Charge(creditLimit+1) || !l.Charge(creditLimit) || l.Charge(1) {
		t.Fatal("the link does not have just the credit that it began with")
	}
}

// A call may return while its last frame is still in the lane's backlog.
func TestWhatALaneHasTakenIsSentAfterItsReducerRests(t *testing.T) {
	h := joinedHub(t)
	h.offer(peerWorker, "early")
	peer := h.connectPeer(t)
	h.first.expect(t, "writable")
	payload := noise[:MaxPayload]
	var want []byte
	for !h.Link(peerWorker).conn.Load().backlogged.Load() {
		h.Link(peerWorker).Send(h.first.port, &Header{}, payload)
		want = append(want, encoded(Header{}, payload)...)
	}
	h.first.port.Rest()
	must(t, peer.Conn.SetDeadline(time.Now().Add(patience)))
	got := make([]byte, len(want))
	if _, err := io.ReadFull(peer.Conn, got); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("the peer did not get what was sent: %v", err)
	}
}

func TestEverySenderThatAFullLaneRefusedHearsOfRoom(t *testing.T) {
	h := joinedHub(t)
	h.offer(peerWorker, "early")
	peer := h.connectPeer(t)
	h.first.expect(t, "writable")
	for _, l := range []*listener{h.first, h.second} {
		for h.Link(peerWorker).Send(l.port, &Header{}, noise[:MaxPayload]) {
		}
	}
	go func() { _, _ = io.Copy(io.Discard, peer.Conn) }()
	h.first.expect(t, "writable")
	h.second.expect(t, "writable")
}
