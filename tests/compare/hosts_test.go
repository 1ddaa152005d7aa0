package compare

import (
	"crypto/rand"
	"strconv"
	"testing"

	"github.com/rondo-go/rondo/tests/internal/netns"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

// onHosts runs one worker on each host.
func (c cell) onHosts(b *testing.B, hosts []*netns.Host, plaintext bool) timing {
	first := hosts[0].IP + ":7946"
	job := []string{"RONDO_JOIN=" + first, "RONDO_WORKERS=" + strconv.Itoa(len(hosts)), "RONDO_SECRET=" + rand.Text(), "RONDO_PLAINTEXT=" + strconv.FormatBool(plaintext)}
	var workers []*procs.Process
	for rank, host := range hosts {
		own := []string{"RONDO_RANK=" + strconv.Itoa(rank), "RONDO_BIND=" + host.IP + ":7946"}
		workers = append(workers, procs.Start(b, host.Command(c.benchCommand(b)...), append(own, job...)...))
	}
	for _, worker := range workers {
		worker.Succeeds()
	}
	return parseTimings(b, workers[0].Output())[0]
}

// BenchmarkHosts needs root, to make network namespaces.
func BenchmarkHosts(b *testing.B) {
	hosts, cells, r := netns.New(b, 2), chosen(b, grid("all-reduce", []string{"tcp"}, []int{2}, sizes)), newRace[cell]()
	for b.Loop() {
		for _, c := range cells {
			r.add(c, c.onHosts(b, hosts, true).outOfPlace, c.onHosts(b, hosts, false).outOfPlace)
		}
	}
	printHeading("Size", "Plaintext, µs", "TLS, µs", "Cost")
	for _, c := range cells {
		printRow([]string{sizeName(c.size)}, r.columns(c))
	}
}
