// Package netns makes hosts out of Linux namespaces, on a network that leads
// nowhere else. It needs root, util-linux, iproute2 and nftables. Processes hold
// the namespaces, so nothing of them outlives the test.
package netns

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rondo-go/rondo/tests/internal/procs"
)

// A Host has its own interfaces, firewall, name and /etc/hosts.
type Host struct {
	// Name is host0, host1 and so on. IP is the address of its interface eth0.
	Name, IP string

	t     testing.TB
	pid   string
	names string // The file that it sees as /etc/hosts.
}

// New returns n hosts on one switch, which know each other's names.
func New(t testing.TB, n int) []*Host {
	t.Helper()
	hub := isolate(t, "switch")
	hub.Run("ip link add name switch type bridge && ip link set dev switch up")
	hosts := make([]*Host, n)
	for i := range hosts {
		h := isolate(t, fmt.Sprint("host", i))
		h.IP = fmt.Sprint("192.0.2.", i+1)
		hub.Run(fmt.Sprintf("ip link add name %[1]s type veth peer name eth0 index 100 netns %[2]s && ip link set dev %[1]s master switch up", h.Name, h.pid))
		h.Run("ip address add " + h.IP + "/24 dev eth0 && ip link set dev eth0 up")
		hosts[i] = h
	}
	introduce(hosts)
	return hosts
}

func introduce(hosts []*Host) {
	var names []string
	for _, h := range hosts {
		names = append(names, h.IP+" "+h.Name)
	}
	for _, h := range hosts {
		h.SetNames(names...)
	}
}

func isolate(t testing.TB, name string) *Host {
	t.Helper()
	h := &Host{Name: name, t: t, names: filepath.Join(t.TempDir(), "hosts")}
	h.SetNames()
	const script = `hostname "$0" && mount --bind "$1" /etc/hosts && ip link set dev lo up && echo ready && exec cat`
	holder := procs.Start(t, procs.Command{"unshare", "--net", "--uts", "--mount", "sh", "-c", script, name, h.names})
	holder.Await("^ready$")
	h.pid = strconv.Itoa(holder.Pid)
	return h
}

// Command returns a command that runs the given one on the host.
func (h *Host) Command(command ...string) procs.Command {
	return procs.Command{"nsenter", "--target", h.pid, "--net", "--uts", "--mount", "--wd=.", "--"}.With(command...)
}

// Run runs a line of shell on the host, and returns its output.
func (h *Host) Run(script string) string {
	h.t.Helper()
	command := h.Command("sh", "-c", script)
	out, err := exec.Command(command[0], command[1:]...).CombinedOutput()
	if err != nil {
		h.t.Fatalf("on %s: %s: %v\n%s", h.Name, script, err, out)
	}
	return string(out)
}

// SetNames replaces the lines of the host's /etc/hosts, other than localhost's.
func (h *Host) SetNames(lines ...string) {
	h.t.Helper()
	if err := os.WriteFile(h.names, []byte("127.0.0.1 localhost\n"+strings.Join(lines, "\n")+"\n"), 0o644); err != nil {
		h.t.Fatal(err)
	}
}

// Filter adds an nftables rule for the packets that reach the host.
func (h *Host) Filter(rule string) {
	h.t.Helper()
	h.Run("nft 'add table ip test; add chain ip test in { type filter hook input priority 0; }; add rule ip test in " + rule + "'")
}

// Heal removes the host's rules.
func (h *Host) Heal() {
	h.t.Helper()
	h.Run("nft flush ruleset")
}

// Throttle limits what the host sends to a rate such as "10mbit".
func (h *Host) Throttle(rate string) {
	h.t.Helper()
	h.Run("tc qdisc replace dev eth0 root tbf rate " + rate + " burst 128kb latency 200ms")
}

// Cut makes each packet from one set of hosts to another meet a verdict, such as
// "drop". The other direction is not touched.
func Cut(from, to []*Host, verdict string) {
	var sources []string
	for _, h := range from {
		sources = append(sources, h.IP)
	}
	for _, h := range to {
		h.Filter("ip saddr { " + strings.Join(sources, ", ") + " } " + verdict)
	}
}
