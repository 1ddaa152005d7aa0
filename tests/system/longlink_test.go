//go:build system

package system

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/raw"
	"github.com/rondo-go/rondo/tests/internal/netns"
	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/tests/internal/tally"
)

var (
	longLink = netns.Link{Rate: 100e6, RoundTrip: 30 * time.Millisecond}
	// bulkWorker is nearly always inside a call of 16 MiB.
	bulkWorker = tally.Worker.With("-shortest", "2097152", "-longest", "2097152")
)

// bulkStreams returns the ports of a host's connections that have sent chunks, as its own and the other end's.
func bulkStreams(h *netns.Host) (ports [][2]string) {
	sockets := regexp.MustCompile(`:(\d+) +\S+:(\d+) .* bytes_sent:(\d+)`)
	for _, match := range sockets.FindAllStringSubmatch(h.Run("ss -HtniO state established"), -1) {
		if sent, _ := strconv.Atoi(match[3]); sent > 256<<10 {
			ports = append(ports, [2]string{match[1], match[2]})
		}
	}
	return ports
}

// awaitStripes returns the first host's streams, once it has more of them than peers.
func (j *networkJob) awaitStripes() [][2]string {
	for began := time.Now(); time.Since(began) < time.Minute; tally.GoOn(j.t, j.members) {
		if streams := bulkStreams(j.hosts[0]); len(streams) >= len(j.hosts) {
			return streams
		}
	}
	j.t.Fatal("a long link got no further stream")
	return nil
}

func TestAResetOfOneStreamCostsNobody(t *testing.T) {
	j := startNetworkJob(t, longLink.Hosts(t, 2), bulkWorker)
	for i := range 3 {
		streams := j.awaitStripes()
		stream := streams[i%len(streams)]
		j.hosts[0].Filter(fmt.Sprintf("tcp flags & syn == 0 tcp dport %s tcp sport %s counter %s", stream[0], stream[1], reject))
		for counted(j.hosts[0]) == 0 {
			tally.GoOn(t, j.members)
		}
		tally.GoOn(t, j.members)
		j.hosts[0].Heal()
	}
	tally.Finish(t, j.members)
}

func TestAJobOutlivesAKillOnALongLossyLink(t *testing.T) {
	lossy := longLink
	lossy.Loss = 0.01
	j := startNetworkJob(t, lossy.Hosts(t, 3), bulkWorker)
	j.awaitStripes()
	j.members[1].Kill()
	survivors := []tally.Member{j.members[0], j.members[2]}
	tally.GoOn(t, survivors, j.members[1])
	tally.Finish(t, survivors)
}

func TestALinkKeepsToOneStream(t *testing.T) {
	for name, start := range map[string]func(*testing.T) *networkJob{
		"on a local network": func(t *testing.T) *networkJob { return startNetworkJob(t, netns.New(t, 2), bulkWorker) },
		"with a small window": func(t *testing.T) *networkJob {
			return startNetworkJob(t, longLink.Hosts(t, 2), bulkWorker, "RONDO_WINDOW=4194304")
		},
	} {
		t.Run(name, func(t *testing.T) {
			j := start(t)
			tally.GoOn(t, j.members)
			tally.GoOn(t, j.members)
			if streams := bulkStreams(j.hosts[0]); len(streams) != 1 {
				t.Errorf("chunks went by %v", streams)
			}
			tally.Finish(t, j.members)
		})
	}
}

// floatSummer prints the hash of a sum whose rounding depends on the order. Between a small call and the large ones it
// waits for a line.
var floatSummer = procs.Register("float-summer", func([]string) error {
	return rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		rng := rand.New(rand.NewPCG(uint64(g.Rank()), 0))
		data := make([]float32, 6<<20+1)
		for i := range data {
			data[i] = float32(rng.NormFloat64())
		}
		if _, err := rondo.AllToAll(ctx, g, make([][]byte, g.Size()), make([][]byte, g.Size())); err != nil {
			return err
		}
		fmt.Println("connected")
		_, err := fmt.Scanln()
		for i := 0; i < 2 && err == nil; i++ {
			_, err = rondo.AllReduce(ctx, g, data, data, rondo.Sum)
		}
		fmt.Printf("hash %x of %d\n", sha256.Sum256(raw.Bytes(data)), g.Size())
		return err
	})
})

func TestBitsDependOnNeitherWindowNorStreams(t *testing.T) {
	hashes := map[string][]string{}
	sum := func(name string, hosts []*netns.Host, before func(*networkJob), env ...string) {
		j := newNetworkJob(t, hosts, floatSummer, env...)
		var workers []*procs.Process
		for host := range hosts {
			workers = append(workers, j.start(host))
		}
		for _, w := range workers {
			w.Await("^connected$")
		}
		before(j)
		for _, w := range workers {
			w.Send("")
		}
		for _, w := range workers {
			hash := w.Await(`^hash (\w+) of 3$`)[1]
			hashes[hash] = append(hashes[hash], name)
			w.Succeeds()
		}
	}
	nothing := func(*networkJob) {}
	sum("local", netns.New(t, 3), nothing)
	sum("long", longLink.Hosts(t, 3), nothing)
	sum("narrow", longLink.Hosts(t, 3), nothing, "RONDO_WINDOW=1048576")
	sum("stripes refused", longLink.Hosts(t, 3), (*networkJob).rejectNewConnections)
	if len(hashes) != 1 {
		t.Fatalf("the results differ: %v", hashes)
	}
}
