package netns

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"testing"
	"time"
)

// A Link describes a network that is slow, long or lossy.
type Link struct {
	// Rate is how many bytes a second each host can send, and how many it can receive.
	Rate      float64
	RoundTrip time.Duration
	// Loss is the share of packets that are dropped at random, in each direction.
	Loss float64
}

const (
	// Large packets keep the network cheap to run.
	mtu = 60_000
	// minQueue is the least that a host's queue holds, in time at the link's rate. It otherwise holds one round trip.
	minQueue = 20 * time.Millisecond
	// maxPackets is how many may be on their way from or to one host.
	maxPackets = 1 << 14
	// The last byte of an IPv4 packet's destination is here, and counts the hosts from 1.
	destinationOffset = 19
)

func (l Link) String() string {
	text := fmt.Sprintf("%g MB/s, %v", l.Rate/1e6, l.RoundTrip)
	if l.Loss > 0 {
		text += fmt.Sprintf(", %g%% loss", 100*l.Loss)
	}
	return text
}

// Hosts returns n hosts that the link joins, which know each other's names. Each has a TUN device, and goroutines of this
// process carry the packets, since not every kernel has netem.
func (l Link) Hosts(t testing.TB, n int) []*Host {
	t.Helper()
	ctx, stop := context.WithCancel(context.Background())
	w := &wire{Link: l, ctx: ctx, buffers: sync.Pool{New: func() any { return new([mtu]byte) }}}
	hosts := make([]*Host, n)
	for i := range hosts {
		h := isolate(t, fmt.Sprint("host", i))
		h.IP = fmt.Sprint("192.0.2.", i+1)
		device, err := openTUN(h.pid, "eth0")
		if err != nil {
			t.Fatal(err)
		}
		context.AfterFunc(ctx, func() { device.Close() })
		h.Run(fmt.Sprintf("ip address add %s/24 dev eth0 && ip link set dev eth0 mtu %d txqueuelen %d up", h.IP, mtu, maxPackets))
		w.ends = append(w.ends, end{device, make(chan packet, maxPackets), make(chan packet, maxPackets)})
		hosts[i] = h
	}
	introduce(hosts)
	var carriers sync.WaitGroup
	for i, e := range w.ends {
		carriers.Go(func() { w.read(e, rand.New(rand.NewPCG(uint64(i), 0))) })
		carriers.Go(func() { w.route(e) })
		carriers.Go(func() { w.deliver(e) })
	}
	t.Cleanup(func() {
		stop()
		carriers.Wait()
	})
	return hosts
}

type wire struct {
	Link
	ctx     context.Context
	ends    []end
	buffers sync.Pool
}

// end is one host's device, and the packets that wait to leave and to reach it.
type end struct {
	device            *os.File
	leaving, arriving chan packet
}

// A packet's times are worked out, and not read from the clock, so that a goroutine that runs late costs no bandwidth.
type packet struct {
	data []byte
	at   time.Time // When its first byte passes the next queue.
}

// queue lets packets pass one after the other at the link's rate.
type queue struct{ free time.Time }

// admit moves a packet's time to its turn, and reports false if the queue is full.
func (q *queue) admit(p *packet, l Link) bool {
	wait := max(q.free.Sub(p.at), 0)
	if wait > max(l.RoundTrip, minQueue) {
		return false
	}
	p.at = p.at.Add(wait)
	q.free = p.at.Add(time.Duration(float64(len(p.data)) / l.Rate * float64(time.Second)))
	return true
}

func (w *wire) read(from end, rng *rand.Rand) {
	var egress queue
	for {
		buffer := w.buffers.Get().(*[mtu]byte)
		n, err := from.device.Read(buffer[:])
		if err != nil {
			return
		}
		p := packet{buffer[:n], time.Now()}
		if isIPv4 := n > destinationOffset && buffer[0]>>4 == 4; isIPv4 && rng.Float64() >= w.Loss && egress.admit(&p, w.Link) {
			offer(from.leaving, p)
		}
	}
}

func (w *wire) route(from end) {
	for p, ok := w.next(from.leaving); ok; p, ok = w.next(from.leaving) {
		time.Sleep(time.Until(p.at))
		if to := int(p.data[destinationOffset]) - 1; to >= 0 && to < len(w.ends) {
			p.at = p.at.Add(w.RoundTrip / 2)
			offer(w.ends[to].arriving, p)
		}
	}
}

func (w *wire) deliver(to end) {
	var ingress queue
	for p, ok := w.next(to.arriving); ok; p, ok = w.next(to.arriving) {
		if ingress.admit(&p, w.Link) {
			time.Sleep(time.Until(ingress.free))
			_, _ = to.device.Write(p.data) // A host may refuse a packet, as on any network.
		}
		w.buffers.Put((*[mtu]byte)(p.data[:mtu]))
	}
}

func (w *wire) next(from chan packet) (p packet, ok bool) {
	select {
	case p = <-from:
		return p, true
	case <-w.ctx.Done():
		return p, false
	}
}

// offer drops a packet for which there is no room.
func offer(to chan packet, p packet) {
	select {
	case to <- p:
	default:
	}
}
