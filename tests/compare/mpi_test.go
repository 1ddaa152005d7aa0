package compare

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/rondo-go/rondo/tests/internal/procs"
)

// mmapThreshold is the smallest allocation that glibc maps and unmaps by default.
// An MPI that allocates such a buffer in each call pays for its page faults each time.
const mmapThreshold = 128 * kib

// raisedThresholds make malloc keep its memory.
var raisedThresholds = []string{"MALLOC_MMAP_THRESHOLD_=1073741824", "MALLOC_TRIM_THRESHOLD_=2147483647"}

// peer is an MPI with its settings.
type peer struct {
	name     string
	program  string
	launcher func(transport string, ranks int) procs.Command
	// spins says that a waiting rank never yields its core, so that with more
	// ranks than cores every message costs a time slice.
	spins bool
	// raised says that it runs with raisedThresholds.
	raised bool
}

// peers returns each MPI as it comes, and with malloc's thresholds raised.
func peers(b *testing.B) []peer {
	if *alone {
		return nil
	}
	all := []peer{{name: "Open MPI", program: compile(b, *mpiPrefix, "mpi"), launcher: openMPILauncher}}
	if *mpichPrefix != "" {
		all = append(all, peer{name: "MPICH", program: compile(b, *mpichPrefix, "mpi"), launcher: mpichLauncher, spins: true})
	}
	for _, p := range slices.Clone(all) {
		p.name += ", malloc"
		p.raised = true
		all = append(all, p)
	}
	return all
}

// compile builds one of the programs in peers/ with the MPI under prefix.
func compile(b *testing.B, prefix, name string) string {
	program := filepath.Join(b.TempDir(), name)
	compiler := procs.Command{filepath.Join(prefix, "bin/mpicc"), "-O2", "-Wl,-rpath," + filepath.Join(prefix, "lib")}
	procs.Start(b, compiler.With("-o", program, "peers/"+name+".c"), "OMPI_CC=cc", "MPICH_CC=cc").Succeeds()
	return program
}

// openMPILauncher leaves all to Open MPI's defaults but the transport.
func openMPILauncher(transport string, ranks int) procs.Command {
	command := procs.Command{filepath.Join(*mpiPrefix, "bin/mpirun"), "-n", strconv.Itoa(ranks), "--mca", "pml", "ob1"}
	if os.Geteuid() == 0 {
		command = command.With("--allow-run-as-root")
	}
	if ranks > runtime.NumCPU() {
		command = command.With("--oversubscribe") // It then yields the core while it waits.
	}
	if transport == "tcp" {
		return command.With("--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "127.0.0.1/8")
	}
	return command.With("--mca", "btl", "self,vader")
}

// mpichLauncher leaves all to MPICH's defaults but the transport. MPICH shares
// memory within a host unless it is told that no rank is local.
func mpichLauncher(transport string, ranks int) procs.Command {
	settings := []string{"UCX_TLS=self,sm"}
	if transport == "tcp" {
		settings = []string{"MPIR_CVAR_NOLOCAL=1", "MPIR_CVAR_CH4_NETMOD=ofi", "FI_PROVIDER=tcp", "FI_TCP_IFACE=lo"}
	}
	return procs.Command{"env"}.With(settings...).With(filepath.Join(*mpichPrefix, "bin/mpiexec"), "-n", strconv.Itoa(ranks))
}

// sitsOut reports whether the peer cannot be the best in a cell.
func (p peer) sitsOut(c cell) bool {
	return p.spins && c.ranks() > runtime.NumCPU() || p.raised && c.size < mmapThreshold
}

// measure times, in one launch, cells that differ only in size.
func (p peer) measure(b *testing.B, cells []cell) []timing {
	first := cells[0]
	command := p.launcher(first.transport, first.ranks()).With(p.program, first.collective)
	leastTraffic := 0
	for _, c := range cells {
		warmup, timed := calls(c.ranks(), c.size)
		command = command.With(fmt.Sprintf("%d:%d:%d", c.size, warmup, timed))
		leastTraffic += timed * c.size / 2
	}
	var env []string
	if p.raised {
		env = raisedThresholds
	}
	before := loopbackBytes(b)
	timings := parseTimings(b, procs.Start(b, command, env...).Succeeds())
	if first.transport == "tcp" && loopbackBytes(b)-before < uint64(leastTraffic) {
		b.Fatalf("%s did not use TCP in %v", p.name, cells)
	}
	return timings
}

func loopbackBytes(b *testing.B) uint64 {
	devices, err := must(procfs.Self()).NetDev()
	if err != nil {
		b.Fatal(err)
	}
	return devices["lo"].TxBytes
}

// againstMPI runs the rounds of a benchmark. Each times Rondo and then the peers, one batch at a time.
func againstMPI(b *testing.B, cells []cell) results {
	contenders := peers(b)
	all := results{}
	for b.Loop() {
		for _, batch := range batches(cells) {
			for _, c := range batch {
				all.add(c, us, c.rondo(b))
			}
			for _, p := range contenders {
				entered := slices.DeleteFunc(slices.Clone(batch), p.sitsOut)
				if len(entered) == 0 {
					continue
				}
				for i, t := range p.measure(b, entered) {
					all.add(entered[i], p.name, t)
				}
			}
		}
	}
	return all
}
