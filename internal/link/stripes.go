package link

import (
	"context"
	"slices"
	"time"
)

// One TCP stream has only a few MiB under way with Linux's default buffers, and slows at each loss. So a long link that is
// full gets more lanes, its stripes, and its large frames take them all in turn. Frames may then overtake each other, as they
// may over remoting. Either end dials stripes and both use them. They live and die with the link's first lane.

const (
	// longLink is the shortest round trip at which a link may get stripes.
	longLink = 500 * time.Microsecond
	// streamShare is how much of a link's bandwidth times its delay one stream is given. It can carry half as much again,
	// so a link whose streams hold it back measures a need for more. More streams than that only overflow the path's queues.
	streamShare = 1792 << 10
	// streamMemory is what the kernel may hold for one stream, as counted against the hub's window.
	streamMemory = 4 << 20
	// With two streams, one goes on while the other mends a loss.
	minStreams = 2
	maxStreams = 16
	// firstGuess is the rate, in bytes a second, taken for a link that is full for the first time. Streams are slow to
	// open and to get up to speed, so it pays to begin before there is a measure.
	firstGuess = 80e6
	// A link is lossy if it sends one packet in so many again.
	lossyShare = 200
	// minStriped is the smallest payload that does not go by the first lane when that has room. Congestion control has
	// the best measure of a lane that is in steady use.
	minStriped = 32 << 10
	// A link's rate is measured over at least so many round trips and so much time. A mended loss has much data
	// acknowledged at once, which a shorter sample would take for speed.
	sampleTrips = 8
	minSample   = 20 * time.Millisecond
)

// traffic is what the kernel has counted on some streams since they opened.
type traffic struct {
	streams         int
	delivered       uint64 // In bytes.
	packets, resent uint64
	// roundTrip is the longest of their recent means, and so includes the time spent in queues.
	roundTrip time.Duration
}

// striping is a link's record of its need for stripes. The link's mu guards it.
type striping struct {
	sampled  time.Time
	last     traffic
	dialling int
	// refused says that a stripe could not be opened in this epoch. That is no failure: a firewall may let in no new
	// connection, and the link works without.
	refused bool
}

// streamsNeeded returns how many streams suit a link that carried the difference between two counts in a given time.
func streamsNeeded(before, after traffic, took, roundTrip time.Duration) int {
	underWay := float64(after.delivered-before.delivered) * roundTrip.Seconds() / took.Seconds()
	needed := max(int(underWay/streamShare)+1, minStreams)
	resent := after.resent - before.resent
	// Losses with long queues mean that the path is full. Without them, they make each stream slow down for nothing.
	if resent > 0 && resent*lossyShare >= after.packets-before.packets && after.roundTrip < roundTrip*5/4 {
		return max(needed, 2*after.streams)
	}
	return needed
}

// RoundTrip is the shortest that the link's TCP lane saw as it opened, or 0 if there is none or the system does not tell.
func (l *Link) RoundTrip() time.Duration {
	if c := l.conn.Load(); c != nil {
		return c.roundTrip
	}
	return 0
}

// sendOnLanes offers a frame to each of the link's lanes.
func (l *Link) sendOnLanes(first *conn, h *Header, payload []byte) bool {
	stripes := l.stripeList()
	if len(stripes) == 0 {
		return first.send(h, payload)
	}
	lanes := len(stripes) + 1
	start := 0
	if len(payload) >= minStriped {
		start = int(l.turn.Add(1) % uint32(lanes))
	}
	for i := range lanes {
		c := first
		if next := (start + i) % lanes; next > 0 {
			c = stripes[next-1]
		}
		if c.send(h, payload) {
			return true
		}
	}
	return false
}

func (l *Link) stripeList() []*conn {
	if stripes := l.stripes.Load(); stripes != nil {
		return *stripes
	}
	return nil
}

// considerStripes is called when a long link is full. The caller holds mu, so none of its lanes is being closed.
func (l *Link) considerStripes(first *conn) {
	s := &l.striping
	took := time.Since(s.sampled)
	if took < max(minSample, sampleTrips*first.roundTrip) || s.dialling > 0 || s.refused {
		return
	}
	stripes := l.stripeList()
	var now traffic
	now.add(first.fd)
	for _, c := range stripes {
		now.add(c.fd)
	}
	needed := streamsNeeded(s.last, now, took, first.roundTrip)
	if s.sampled.IsZero() {
		needed = streamsNeeded(traffic{}, traffic{delivered: firstGuess}, time.Second, first.roundTrip)
	}
	needed = min(needed, maxStreams, l.hub.Window/streamMemory)
	s.sampled = time.Now()
	s.last = now
	// The other end most likely sees the same need, so each dials half.
	for range (needed - len(stripes)) / 2 {
		s.dialling++
		l.hub.tasks.Start(func(context.Context) { l.dialStripe() })
	}
}

func (l *Link) dialStripe() {
	lane, err := l.hub.dialStripe(l.worker)
	if err == nil {
		l.attachStripe(lane)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.striping.dialling--
	l.striping.refused = l.striping.refused || err != nil
}

func (l *Link) attachStripe(lane lane) {
	c := newConn(l, lane)
	l.mu.Lock()
	attached := l.conn.Load() != nil
	if attached {
		stripes := append(slices.Clone(l.stripeList()), c)
		l.stripes.Store(&stripes)
	}
	l.mu.Unlock()
	if !attached {
		lane.close() // The other end takes that for a break of the link, as this one has.
		return
	}
	l.hub.replaceConns(nil, c)
	l.offerRoom()
}
