package compare

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/rondo-go/rondo/tests/internal/procs"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

var (
	sizes        = []int{4, 4 * kib, 256 * kib, 4 * mib, 64 * mib}
	workerCounts = []int{2, 4}
	lanes        = []string{"shm", "tcp"}
)

// cell is one thing to time, on float32.
type cell struct {
	collective, transport string
	workers, size         int
}

// calls returns how many calls to warm up with and to time, for some tenths of a second.
func (c cell) calls() (warmup, timed int) {
	timed = min(max(512*mib/c.size/c.workers, 5), 20_000/c.workers)
	return max(timed/5, 2), timed
}

// timing is in microseconds, and 0 where a contender has no such form.
type timing struct{ outOfPlace, inPlace float64 }

func parseTimings(b *testing.B, output string) (timings []timing) {
	b.Helper()
	type form struct {
		Time float64 `json:"time_us"`
	}
	for line := range strings.Lines(output) {
		var row struct {
			OutOfPlace form `json:"out_of_place"`
			InPlace    form `json:"in_place"`
		}
		if json.Unmarshal([]byte(line), &row) == nil {
			timings = append(timings, timing{row.OutOfPlace.Time, row.InPlace.Time})
		}
	}
	if len(timings) == 0 {
		b.Fatalf("no timings in:\n%s", output)
	}
	return timings
}

func (c cell) benchCommand(b *testing.B) procs.Command {
	warmup, timed := c.calls()
	size := strconv.Itoa(c.size)
	return procs.Build(b, "cmd/rondo").With("bench", c.collective, "--json", "-b", size, "-e", size, "-w", strconv.Itoa(warmup), "-n", strconv.Itoa(timed))
}

func (c cell) rondo(b *testing.B) timing {
	job := procs.StartJob(b, c.workers, c.benchCommand(b), "RONDO_TRANSPORT="+c.transport)
	return parseTimings(b, job.Succeeds()[0])[0]
}

// buildMPI compiles one of the programs in peers/.
func buildMPI(b *testing.B, name string) string {
	program := filepath.Join(b.TempDir(), name)
	procs.Start(b, procs.Command{filepath.Join(*mpiPrefix, "bin/mpicc"), "-O2", "-o", program, "peers/" + name + ".c"}, "OMPI_CC=cc").Succeeds()
	return program
}

// mpirun leaves all to Open MPI's defaults but the transport.
func mpirun(transport string, workers int) procs.Command {
	command := procs.Command{filepath.Join(*mpiPrefix, "bin/mpirun"), "-n", strconv.Itoa(workers), "--mca", "pml", "ob1"}
	if os.Geteuid() == 0 {
		command = command.With("--allow-run-as-root")
	}
	if workers > runtime.NumCPU() {
		command = command.With("--oversubscribe") // It then yields the core while it waits.
	}
	if transport == "tcp" {
		return command.With("--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "127.0.0.1/8")
	}
	return command.With("--mca", "btl", "self,vader")
}

func (c cell) mpi(b *testing.B, program string) timing {
	warmup, timed := c.calls()
	command := mpirun(c.transport, c.workers).With(program, c.collective, strconv.Itoa(c.size), strconv.Itoa(warmup), strconv.Itoa(timed))
	return parseTimings(b, procs.Start(b, command).Succeeds())[0]
}

// gloo times all the sizes in one run, since PyTorch is slow to start.
func gloo(b *testing.B, workers int) []timing {
	var cases []string
	for _, size := range sizes {
		warmup, timed := cell{workers: workers, size: size}.calls()
		cases = append(cases, fmt.Sprintf("%d:%d:%d", size, min(warmup, 40), min(timed, 200)))
	}
	store, ranks := filepath.Join(b.TempDir(), "store"), make([]*procs.Process, workers)
	for rank := range ranks {
		command := procs.Command{*python, "peers/gloo.py", store, strconv.Itoa(rank), strconv.Itoa(workers)}
		ranks[rank] = procs.Start(b, command.With(cases...), "GLOO_SOCKET_IFNAME=lo")
	}
	for _, rank := range ranks {
		rank.Succeeds()
	}
	return parseTimings(b, ranks[0].Output())
}
