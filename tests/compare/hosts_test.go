package compare

import (
	"crypto/rand"
	"slices"
	"strconv"
	"testing"

	"github.com/rondo-go/rondo/tests/internal/netns"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

// jobOn returns the variables that all workers of a new job share.
func jobOn(hosts []*netns.Host) []string {
	return []string{"RONDO_JOIN=" + hosts[0].IP + ":7946", "RONDO_BIND=:7946", "RONDO_SECRET=" + rand.Text()}
}

// runOnHosts runs one worker on each host, and returns the first one's output.
func runOnHosts(b *testing.B, hosts []*netns.Host, command procs.Command, env ...string) string {
	job := jobOn(hosts)
	var workers []*procs.Process
	for rank, host := range hosts {
		own := []string{"RONDO_RANK=" + strconv.Itoa(rank), "RONDO_WORKERS=" + strconv.Itoa(len(hosts))}
		workers = append(workers, procs.Start(b, host.Command(command...), slices.Concat(own, job, env)...))
	}
	for _, worker := range workers {
		worker.Succeeds()
	}
	return workers[0].Output()
}

func (c cell) onHosts(b *testing.B, hosts []*netns.Host, plaintext bool) timing {
	return parseTimings(b, runOnHosts(b, hosts, c.benchCommand(b), "RONDO_PLAINTEXT="+strconv.FormatBool(plaintext)))[0]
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
