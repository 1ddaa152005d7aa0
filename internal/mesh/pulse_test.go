package mesh

import (
	"encoding/binary"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rondo-go/rondo/internal/tasks"
	"github.com/rondo-go/rondo/messages"
)

func TestAPulseIsQuietWhileGoroutinesRunPromptly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		group := tasks.New()
		p := newPulse(time.Hour, func(delay time.Duration) { t.Errorf("it reported a delay of %v", delay) })
		p.start(group)
		time.Sleep(3 * time.Hour)
		group.Stop()
		group.Wait()
		if since := time.Since(p.last.Load().wall); since > time.Hour/beatsPerTimeout {
			t.Errorf("the last beat was %v ago", since)
		}
	})
}

func TestAPulseReportsAScoutThatIsStillQueueing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reports []time.Duration
		p := newPulse(10*time.Hour, func(delay time.Duration) { reports = append(reports, delay) })
		scoutReturns := func() {
			<-p.scout
			p.lap()
		}
		for range 3 {
			time.Sleep(time.Hour)
			p.beat()
			p.beat() // As when a spare's beat has queued behind another.
		}
		scoutReturns()
		time.Sleep(time.Hour)
		p.beat()
		scoutReturns()
		time.Sleep(time.Hour)
		p.beat()
		if want := []time.Duration{time.Hour, 2 * time.Hour, 2 * time.Hour}; !slices.Equal(reports, want) {
			t.Errorf("it reported %v, want %v", reports, want)
		}
	})
}

func TestABeatThatIsHeldUpIsSoonMadeByAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		group := tasks.New()
		reported := make(chan time.Time)
		p := newPulse(time.Hour, func(time.Duration) {
			reported <- time.Now()
			<-group.Context().Done() // As if it were preempted before it had told everyone.
		})
		p.lastLap.Store(int64(time.Hour))
		p.leftAt.Store(present()) // The scout never comes back.
		p.start(group)
		first := <-reported
		if gap := (<-reported).Sub(first); gap != time.Hour/triesPerBeat {
			t.Errorf("the next try came after %v, want %v", gap, time.Hour/triesPerBeat)
		}
		group.Stop()
		group.Wait()
	})
}

func TestALateBeatCountsOnlyIfTheProcessWasComputing(t *testing.T) {
	p := newPulse(beatsPerTimeout*time.Second, nil)
	last := &moment{wall: time.Now()}
	frozen := &moment{wall: last.wall.Add(time.Minute)}
	busy := &moment{wall: frozen.wall, used: time.Duration(runtime.GOMAXPROCS(0)) * time.Minute}
	if got := p.lateness(last, frozen); got > 0 {
		t.Errorf("a freeze counted for %v", got)
	}
	if got, want := p.lateness(last, busy), time.Minute-time.Second; got != want {
		t.Errorf("a busy minute counted for %v, want %v", got, want)
	}
}

func TestWordOfStarvationReachesTheJob(t *testing.T) {
	for _, bind := range []string{"127.0.0.1:0", "[::1]:0"} {
		t.Run(bind, func(t *testing.T) {
			l, c := startPair(t, func(c *Config) { c.Bind = bind })
			l.node.gossip.announceStarved(3 * time.Second)
			l.await(t, starved(l.Self().Id, 3*time.Second))
			c.await(t, starved(l.Self().Id, 3*time.Second))
		})
	}
}

func TestOtherDatagramsAreNoWordOfStarvation(t *testing.T) {
	l := startLocal(t, testConfig(0, 2))
	peer := &messages.Worker{Id: newID(), Address: reservePort(t)}
	l.Learn(peer)
	encode := func(note starvedNote) []byte { return must(binary.Append(nil, binary.BigEndian, note)) }
	good := encode(starvedNote{starvedKind, peer.Id, time.Second})
	for _, datagram := range [][]byte{
		nil,
		good[:len(good)-1],
		encode(starvedNote{starvedKind + 1, peer.Id, time.Second}),
		encode(starvedNote{starvedKind, newID(), time.Second}),
		encode(starvedNote{starvedKind, peer.Id, -time.Second}),
		good,
	} {
		l.node.gossip.NotifyMsg(datagram)
	}
	if got := l.matching("starved"); !slices.Equal(got, []string{starved(peer.Id, time.Second)}) {
		t.Errorf("the listener heard %q, want only the last datagram", got)
	}
}

func TestTheDeadAreNotToldOfStarvation(t *testing.T) {
	var ps peers
	living := netip.MustParseAddrPort("127.0.0.1:1")
	ps.learn(&messages.Worker{Id: 1, Address: living.String()})
	ps.learn(&messages.Worker{Id: 2, Address: "127.0.0.1:2"})
	ps.update(2, func(p *peer) { p.dead = true })
	if got := ps.undeadAddresses(); !slices.Equal(got, []netip.AddrPort{living}) {
		t.Errorf("got %v, want %v", got, living)
	}
}

// A worker that is bound to every address has a socket of IPv6.
func TestADatagramGoesFromASocketOfBothFamiliesToIPv4(t *testing.T) {
	from := must(net.ListenUDP("udp", nil))
	defer from.Close()
	to := must(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	defer to.Close()
	check(t, sendDatagram(from, []byte("beat"), to.LocalAddr().(*net.UDPAddr).AddrPort()))
	check(t, to.SetDeadline(time.Now().Add(deadline)))
	got := make([]byte, 16)
	if size := must(to.Read(got)); string(got[:size]) != "beat" {
		t.Errorf("got %q", got[:size])
	}
}
