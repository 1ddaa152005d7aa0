package compare

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rondo-go/rondo/tests/internal/netns"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

// networkContender times some calls across a link, in microseconds.
type networkContender struct {
	name string
	// collectives are those that it enters, or nil for all.
	collectives []string
	measure     func(*testing.B, crossing, []*netns.Host) float64
}

func (n networkContender) enters(c crossing) bool {
	return n.collectives == nil || slices.Contains(n.collectives, c.collective)
}

func networkContenders(b *testing.B) []networkContender {
	all := []networkContender{{"Rondo", nil, rondoAcross}, {"One TCP stream", []string{"all-reduce"}, streamAcross}}
	if *alone {
		return all
	}
	program := compile(b, *mpiPrefix, "mpi")
	openMPI := func(b *testing.B, c crossing, hosts []*netns.Host) float64 {
		return openMPIAcross(b, program, c, hosts)
	}
	return append(all,
		networkContender{"Gloo", []string{"all-reduce"}, glooAcross},
		networkContender{"Open MPI", []string{"all-reduce"}, openMPI})
}

func rondoAcross(b *testing.B, c crossing, hosts []*netns.Host) float64 {
	if c.collective == "sync" {
		return timeHandover(b, hosts, c.size)
	}
	warmup, timed := c.calls()
	command := benchCommand(b, c.collective, c.size, warmup, timed)
	return parseTimings(b, runOnHosts(b, hosts, command))[0].outOfPlace
}

// streamAcross sends, in one direction, as much as the call makes a host send.
func streamAcross(b *testing.B, c crossing, hosts []*netns.Host) float64 {
	warmup, timed := c.calls()
	address := hosts[1].IP + ":7000"
	size := fmt.Sprintf("%.0f", c.traffic())
	sink := procs.Start(b, hosts[1].Command(streamSink.With(address)...))
	sink.Await("^listening$")
	defer sink.Succeeds()
	source := streamSource.With(address, size, strconv.Itoa(warmup), strconv.Itoa(timed))
	return must(strconv.ParseFloat(procs.Start(b, hosts[0].Command(source...)).Await(`^took (.*)$`)[1], 64))
}

func (c crossing) peerArgument() string {
	warmup, timed := c.calls()
	return fmt.Sprintf("%d:%d:%d", c.size, warmup, timed)
}

func glooAcross(b *testing.B, c crossing, hosts []*netns.Host) float64 {
	store := filepath.Join(b.TempDir(), "store")
	var ranks []*procs.Process
	for rank, host := range hosts {
		command := host.Command(*python, "peers/gloo.py", store, strconv.Itoa(rank), strconv.Itoa(len(hosts)), c.peerArgument())
		ranks = append(ranks, procs.Start(b, command, "GLOO_SOCKET_IFNAME=eth0"))
	}
	for _, rank := range ranks {
		rank.Succeeds()
	}
	return parseTimings(b, ranks[0].Output())[0].inPlace
}

// openMPIAcross returns the better of its two forms. Its ranks yield, since the link needs the cores too.
func openMPIAcross(b *testing.B, program string, c crossing, hosts []*netns.Host) float64 {
	var names []string
	for _, host := range hosts {
		names = append(names, host.Name)
	}
	command := hosts[0].Command(filepath.Join(*mpiPrefix, "bin/mpirun"), "--allow-run-as-root", "--host", strings.Join(names, ","),
		"--prtemca", "plm_ssh_agent", remoteShell(b, hosts), "--bind-to", "none", "--mca", "mpi_yield_when_idle", "1",
		"--mca", "pml", "ob1", "--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "eth0",
		program, c.collective, c.peerArgument())
	t := parseTimings(b, procs.Start(b, command).Succeeds())[0]
	return min(t.outOfPlace, t.inPlace)
}

// remoteShell writes a script that stands in for ssh.
func remoteShell(b *testing.B, hosts []*netns.Host) string {
	script := "#!/bin/sh\nhost=$1\nshift\ncase $host in\n"
	for _, host := range hosts {
		script += fmt.Sprintf("%s) exec %s sh -c \"$*\" ;;\n", host.Name, strings.Join(host.Command(), " "))
	}
	path := filepath.Join(b.TempDir(), "remote-shell")
	if err := os.WriteFile(path, []byte(script+"esac\n"), 0o755); err != nil {
		b.Fatal(err)
	}
	return path
}
