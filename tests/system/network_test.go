//go:build system

package system

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rondo-go/rondo/tests/internal/netns"
	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/tests/internal/scale"
	"github.com/rondo-go/rondo/tests/internal/tally"
)

var (
	networkTransports = []string{"auto", "remoting"}
	gentleWorker      = tally.Worker.With("-rest", "10ms", "-longest", "65536")
)

// reject answers TCP with a reset, and lets the other end's resets in.
const reject = "tcp flags & rst == 0 reject with tcp reset"

// networkJob has one worker on each host. members[i] runs on hosts[i].
type networkJob struct {
	t       *testing.T
	hosts   []*netns.Host
	members []tally.Member
	program procs.Command
	env     []string
}

func newNetworkJob(t *testing.T, hosts []*netns.Host, program procs.Command, env ...string) *networkJob {
	var join []string
	for _, h := range hosts {
		join = append(join, h.IP+":7000")
	}
	env = append(env, "RONDO_SECRET="+rand.Text(), "RONDO_BIND=:7000", "RONDO_JOIN="+strings.Join(join, ","))
	return &networkJob{t: t, hosts: hosts, program: program, env: env}
}

func startNetworkJob(t *testing.T, hosts []*netns.Host, program procs.Command, env ...string) *networkJob {
	j := newNetworkJob(t, hosts, program, env...)
	founders := make([]*procs.Process, len(hosts))
	for rank := range hosts {
		founders[rank] = j.start(rank)
	}
	j.members = tally.Admitted(founders...)
	tally.GoOn(t, j.members)
	return j
}

// start gives a host's worker the same variables every time, as an init system would.
func (j *networkJob) start(host int) *procs.Process {
	place := []string{fmt.Sprint("RONDO_RANK=", host), fmt.Sprint("RONDO_WORKERS=", len(j.hosts))}
	return procs.Start(j.t, j.hosts[host].Command(j.program...), append(place, j.env...)...)
}

// split returns the items at the given places, and the rest.
func split[T *netns.Host | tally.Member](items []T, places []int) (chosen, rest []T) {
	for i, item := range items {
		if slices.Contains(places, i) {
			chosen = append(chosen, item)
		} else {
			rest = append(rest, item)
		}
	}
	return chosen, rest
}

// outlives checks that the job goes on without the workers of some hosts, that
// those stop, and that they join again once the network has healed.
func (j *networkJob) outlives(hosts ...int) {
	out, rest := split(j.members, hosts)
	tally.GoOn(j.t, rest, out...)
	for _, m := range out {
		m.IsOut(j.t, rest)
	}
	for _, h := range j.hosts {
		h.Heal()
	}
	for _, host := range hosts {
		j.members[host] = tally.Admitted(j.start(host))[0]
	}
	tally.GoOn(j.t, j.members)
}

func TestPartitions(t *testing.T) {
	for _, c := range []struct {
		name, transport string
		size            int
		out             []int
		deaf, mute      bool
	}{
		{"two of five with the first", "auto", 5, []int{0, 3}, true, true},
		{"even halves", "remoting", 4, []int{1, 2}, true, true},
		{"the first only sends", "remoting", 3, []int{0}, true, false},
		{"the first only receives", "auto", 3, []int{0}, false, true},
		{"the last only sends", "auto", 3, []int{2}, true, false},
		{"the last only receives", "remoting", 3, []int{2}, false, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			j := startNetworkJob(t, netns.New(t, c.size), gentleWorker, "RONDO_TRANSPORT="+c.transport)
			out, rest := split(j.hosts, c.out)
			if c.deaf {
				netns.Cut(rest, out, "drop")
			}
			if c.mute {
				netns.Cut(out, rest, "drop")
			}
			j.outlives(c.out...)
			tally.Finish(t, j.members)
		})
	}
}

func TestOneBrokenLinkCostsOneEnd(t *testing.T) {
	t.Parallel()
	j := startNetworkJob(t, netns.New(t, 4), gentleWorker)
	netns.Cut(j.hosts[1:2], j.hosts[2:3], "drop")
	netns.Cut(j.hosts[2:3], j.hosts[1:2], "drop")
	j.outlives(2)
	tally.Finish(t, j.members)
}

// A refused connection looks like a death, which would let both sides go on.
func TestRejectingFirewallWithMajority(t *testing.T) {
	t.Parallel()
	j := startNetworkJob(t, netns.New(t, 3), gentleWorker, "RONDO_MAJORITY=true")
	for _, m := range j.members {
		m.Stop() // They must meet all the rules at once.
	}
	netns.Cut(j.hosts[:1], j.hosts[1:], reject)
	netns.Cut(j.hosts[1:], j.hosts[:1], reject)
	for _, m := range j.members {
		m.Continue()
	}
	j.outlives(0)
	tally.Finish(t, j.members)
}

// breakConnections gives a verdict on the connections that a host has now, and
// lets new ones work. A new one may take the ports of an old one, and to refuse
// it would be proof of death. So SYNs pass, and addresses count too.
func (j *networkJob) breakConnections(h *netns.Host, verdict string) {
	var ends []string
	for _, end := range regexp.MustCompile(`:(\d+) +\S*?([\d.]+)\]?:(\d+)`).FindAllStringSubmatch(h.Run("ss -Htn state established"), -1) {
		ends = append(ends, strings.Join(end[1:], " . "))
	}
	h.Filter("tcp flags & syn == 0 tcp dport . ip saddr . tcp sport { " + strings.Join(ends, ", ") + " } counter " + verdict)
	tally.GoOn(j.t, j.members)
	if counted(h) == 0 {
		j.t.Fatalf("no connection of %s was broken", h.Name)
	}
}

// loseRedials resets the connections that a host has opened. Those that it opens
// in the next second never get the packets that match, and later ones work.
func loseRedials(h *netns.Host, match string) {
	usePorts := func(ports string) { h.Run("echo " + ports + " > /proc/sys/net/ipv4/ip_local_port_range") }
	h.Filter("tcp dport 61000-62999 " + match + " drop")
	usePorts("61000 62999")
	h.Filter("tcp dport 32768-60999 " + reject)
	time.Sleep(time.Second)
	usePorts("63000 64999")
}

func TestPassingNetworkFaultsCostNobody(t *testing.T) {
	for _, transport := range networkTransports {
		for name, fault := range map[string]func(*networkJob){
			"resets": func(j *networkJob) {
				for _, h := range j.hosts {
					j.breakConnections(h, reject)
				}
			},
			"a firewall forgets its connections": func(j *networkJob) { j.breakConnections(j.hosts[0], "drop") },
			"redials are lost as they connect":   func(j *networkJob) { loseRedials(j.hosts[1], "") },
			"redials are lost in the handshake":  func(j *networkJob) { loseRedials(j.hosts[1], "tcp flags & syn == 0") },
			"a brief cut": func(j *networkJob) {
				netns.Cut(j.hosts[1:], j.hosts[:1], "drop")
				time.Sleep(500 * time.Millisecond)
				j.hosts[0].Heal()
			},
		} {
			t.Run(transport+"/"+name, func(t *testing.T) {
				t.Parallel()
				j := startNetworkJob(t, netns.New(t, 3), gentleWorker, "RONDO_TRANSPORT="+transport)
				fault(j)
				tally.GoOn(t, j.members)
				tally.Finish(t, j.members)
			})
		}
	}
}

// counted returns the packets that the host's one counter has seen.
func counted(h *netns.Host) (packets int) {
	_, counter, _ := strings.Cut(h.Run("nft list ruleset"), "counter packets ")
	_, _ = fmt.Sscan(counter, &packets)
	return packets
}

func TestTrafficBetweenHostsIsEncrypted(t *testing.T) {
	// How the first packet after the handshake, or any on a lane, begins without TLS.
	signs := map[string]string{
		"auto":     "@ih,0,8 0x09 @ih,72,8 0x11 @ih,144,8 0x19 @ih,216,8 0x21 @ih,288,8 0x2d",
		"remoting": "@ih,0,64 0x505249202a204854", // PRI * HT, of HTTP/2
	}
	for _, transport := range networkTransports {
		for _, plaintext := range []bool{false, true} {
			t.Run(fmt.Sprint(transport, "/plaintext ", plaintext), func(t *testing.T) {
				hosts := netns.New(t, 2)
				hosts[0].Filter("iif eth0 meta l4proto tcp " + signs[transport] + " counter")
				j := startNetworkJob(t, hosts, gentleWorker, "RONDO_TRANSPORT="+transport, fmt.Sprint("RONDO_PLAINTEXT=", plaintext))
				tally.Finish(t, j.members)
				if readable := counted(hosts[0]); readable > 0 != plaintext {
					t.Errorf("%d packets were readable", readable)
				}
			})
		}
	}
}

// Each call of 16 MiB fills the links for more than three failure timeouts.
func TestLargeCallOnASlowLinkEvictsNobody(t *testing.T) {
	if !*scale.Long {
		t.Skip("needs -long")
	}
	for _, transport := range networkTransports {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			hosts := netns.New(t, 3)
			for _, h := range hosts {
				h.Throttle("10mbit")
			}
			began := time.Now()
			j := startNetworkJob(t, hosts, tally.Worker.With("-shortest", "2097152", "-longest", "2097152"), "RONDO_TRANSPORT="+transport)
			tally.GoOn(t, j.members)
			t.Logf("%d calls in %v", tally.Finish(t, j.members)+1, time.Since(began))
		})
	}
}
