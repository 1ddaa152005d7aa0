//go:build system

package system

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/rondo-go/rondo/tests/internal/netns"
	"github.com/rondo-go/rondo/tests/internal/tally"
)

// rejectNewConnections does what kube-router's NetworkPolicy does to a running job.
func (j *networkJob) rejectNewConnections() {
	for _, h := range j.hosts {
		h.Filter("iif eth0 tcp flags & (syn | ack) == syn counter reject")
	}
}

// outlastRefusals checks that the job stays whole until its hosts have refused
// so many connections between them, and after that.
func (j *networkJob) outlastRefusals(count int) {
	for began := time.Now(); time.Since(began) < 3*time.Minute; {
		refusals := 0
		for _, h := range j.hosts {
			refusals += counted(h)
		}
		tally.GoOn(j.t, j.members)
		if refusals >= count {
			return
		}
	}
	j.t.Fatalf("fewer than %d connections were refused", count)
}

// The job needs no new connection, but gossip dials a worker about every 30 s.
func TestAFirewallThatRejectsNewConnectionsCostsNobody(t *testing.T) {
	t.Parallel()
	j := startNetworkJob(t, netns.New(t, 4), gentleWorker)
	j.rejectNewConnections()
	j.outlastRefusals(2)
	tally.Finish(t, j.members)
}

// rejectLink has two hosts reset all connections between them, old and new. Each
// then takes the other for dead, and the remaining hosts know better.
func (j *networkJob) rejectLink(a, b int) {
	for _, m := range j.members {
		m.Stop() // They must meet all the rules at once.
	}
	for _, ends := range [][2]int{{a, b}, {b, a}} {
		j.hosts[ends[0]].Filter("ip saddr " + j.hosts[ends[1]].IP + " tcp flags & (syn | ack) == syn counter")
		j.hosts[ends[0]].Filter("ip saddr " + j.hosts[ends[1]].IP + " " + reject)
	}
	for _, m := range j.members {
		m.Continue()
	}
}

func TestAFirewallThatRejectsOneLinkCostsOneEnd(t *testing.T) {
	t.Parallel()
	j := startNetworkJob(t, netns.New(t, 4), gentleWorker)
	j.rejectLink(1, 2)
	j.outlives(2)
	tally.Finish(t, j.members)
}

func TestAFirewallThatRejectsOneLinkBrieflyCostsNobody(t *testing.T) {
	t.Parallel()
	j := startNetworkJob(t, netns.New(t, 4), gentleWorker)
	j.rejectLink(1, 2)
	for began := time.Now(); counted(j.hosts[1])+counted(j.hosts[2]) < 4; {
		if time.Since(began) > time.Minute {
			t.Fatal("the ends of the link did not dial again")
		}
	}
	for _, h := range j.hosts {
		h.Heal()
	}
	tally.GoOn(t, j.members)
	tally.Finish(t, j.members)
}

func TestALaneAloneKeepsTwoWorkersFromTakingEachOtherForDead(t *testing.T) {
	t.Parallel()
	j := startNetworkJob(t, netns.New(t, 2), tally.Worker.With("-rest", "10ms", "-shortest", "65536"))
	j.rejectNewConnections()
	h := j.hosts[0]
	connections := regexp.MustCompile(`:(\d+) +\S+:(\d+)\s.*bytes_received:(\d+)`).FindAllStringSubmatch(h.Run("ss -HOtni state established"), -1)
	slices.SortFunc(connections, func(a, b []string) int {
		x, _ := strconv.Atoi(a[3])
		y, _ := strconv.Atoi(b[3])
		return cmp.Compare(y, x)
	})
	for _, c := range connections[1:] { // The busiest is the lane.
		h.Filter(fmt.Sprintf("tcp dport %s tcp sport %s %s", c[1], c[2], reject))
		j.hosts[1].Filter(fmt.Sprintf("tcp dport %s tcp sport %s %s", c[2], c[1], reject))
	}
	j.outlastRefusals(60)
	for _, h := range j.hosts {
		h.Heal()
	}
	tally.Finish(t, j.members)
}

// A reset is sent once, and a worker that makes no call writes nothing to its lane.
func TestALostResetOfALaneDoesNotHideACrash(t *testing.T) {
	t.Parallel()
	j := startNetworkJob(t, netns.New(t, 2), tally.Worker.With("-rest", "10ms", "-shortest", "65536"), "RONDO_FAILURE_TIMEOUT=16s")
	h := j.hosts[1]
	j.members[1].Compute(10 * time.Second) // That outlasts its lease.
	h.Filter("iif eth0 tcp flags & rst != 0 counter drop")
	j.members[0].Kill()
	for began := time.Now(); counted(h) == 0; {
		if time.Since(began) > time.Minute {
			t.Fatal("no reset was dropped")
		}
	}
	h.Heal()
	tally.GoOn(t, j.members[1:], j.members[0])
	tally.Finish(t, j.members[1:])
}
