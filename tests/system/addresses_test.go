//go:build system

package system

import (
	"crypto/rand"
	"fmt"
	"testing"

	"github.com/rondo-go/rondo/tests/internal/netns"
	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/tests/internal/tally"
)

// addDecoy gives a host a default route through an interface that leads nowhere, with an address that every host has.
func addDecoy(h *netns.Host) {
	h.Run("ip link add name decoy type veth peer name end && ip address add 198.51.100.1/24 dev decoy && " +
		"ip link set dev end up && ip link set dev decoy up && ip route add default dev decoy")
}

func startTorchRank(t *testing.T, h *netns.Host, rank int, env ...string) *procs.Process {
	return procs.Start(t, h.Command(tally.Roll...), append(env, "MASTER_PORT=29500", "WORLD_SIZE=4", fmt.Sprint("RANK=", rank),
		"RONDO_START_TIMEOUT=10m", "RONDO_FAILURE_TIMEOUT=1s")...)
}

// Nothing on the first host says which of its addresses the second reaches, and that one starts later.
func TestTheFirstHostLearnsItsAddress(t *testing.T) {
	for _, master := range []string{"localhost", "0.0.0.0", "host0"} {
		t.Run(master, func(t *testing.T) {
			t.Parallel()
			hosts := netns.New(t, 2)
			for _, h := range hosts {
				addDecoy(h)
				h.SetNames("127.0.1.1 " + h.Name)
			}
			secret := "RONDO_SECRET=" + rand.Text()
			var workers []*procs.Process
			for rank, address := range []string{master, master, hosts[0].IP, hosts[0].IP} {
				if rank == 2 {
					workers[1].Await("waiting for founders")
				}
				workers = append(workers, startTorchRank(t, hosts[rank/2], rank, secret, "MASTER_ADDR="+address))
			}
			tally.FormOneJob(t, 4, workers...)
		})
	}
}

func TestAJobOnOneHostWaitsForNoOther(t *testing.T) {
	t.Parallel()
	host := netns.New(t, 1)[0]
	addDecoy(host)
	var workers []*procs.Process
	for rank := range 4 {
		workers = append(workers, startTorchRank(t, host, rank, "RONDO_SECRET=s", "MASTER_ADDR=localhost"))
	}
	tally.FormOneJob(t, 4, workers...)
}

// startByHand starts a founder that listens on port 7000 plus its rank, and would wait long to learn its address.
func startByHand(t *testing.T, h *netns.Host, rank, size int, bindHost, join string) *procs.Process {
	return procs.Start(t, h.Command(tally.Roll...), fmt.Sprint("RONDO_RANK=", rank), fmt.Sprint("RONDO_WORKERS=", size),
		fmt.Sprintf("RONDO_BIND=%s:%d", bindHost, 7000+rank), "RONDO_JOIN="+join,
		"RONDO_SECRET=s", "RONDO_START_TIMEOUT=1h", "RONDO_FAILURE_TIMEOUT=1s")
}

func TestAJobOnOneHostWaitsForNoOtherWhoeverDialsWhom(t *testing.T) {
	const everywhere = "0.0.0.0"
	chain := [4]string{"", "127.0.0.1:7000", "127.0.0.1:7001", "127.0.0.1:7002"}
	for name, job := range map[string]struct {
		othersBind string
		join       [4]string
	}{
		"a chain":                  {everywhere, chain},
		"a chain kept to loopback": {"", chain},
		"a ring":                   {everywhere, [4]string{"127.0.0.1:7001", "127.0.0.1:7002", "127.0.0.1:7003", "127.0.0.1:7000"}},
		"the first dials the rest": {everywhere, [4]string{"127.0.0.1:7001,127.0.0.1:7002,127.0.0.1:7003"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			host := netns.New(t, 1)[0]
			addDecoy(host)
			workers := []*procs.Process{startByHand(t, host, 0, 4, everywhere, job.join[0])}
			for rank := 1; rank < 4; rank++ {
				workers = append(workers, startByHand(t, host, rank, 4, job.othersBind, job.join[rank]))
			}
			tally.FormOneJob(t, 4, workers...)
		})
	}
}

func TestFoundersThatDisagreeOnTheSizeWaitForNoAddress(t *testing.T) {
	t.Parallel()
	host := netns.New(t, 1)[0]
	addDecoy(host)
	first := startByHand(t, host, 0, 3, "0.0.0.0", "")
	second := startByHand(t, host, 1, 4, "0.0.0.0", "127.0.0.1:7000")
	first.Fails("RONDO_WORKERS")
	second.Kill()
}

func TestAWorkerThatHasYetToLearnItsAddressAnswersTheCommand(t *testing.T) {
	t.Parallel()
	command := procs.Build(t, "cmd/rondo")
	host := netns.New(t, 1)[0]
	addDecoy(host)
	worker := startByHand(t, host, 0, 2, "0.0.0.0", "")
	worker.Await("waiting for founders")
	ask := func(args ...string) *procs.Process {
		return procs.Start(t, host.Command(command.With(args...).With("--join", "127.0.0.1:7000")...), "RONDO_SECRET=s")
	}
	status := ask("status", "--json")
	status.Await(`"asked":"198.51.100.1:7000","state":"starting"`)
	status.Succeeds()
	ask("evict", "1").Fails("knows of no members")
	worker.Kill()
}

// The pods have both families, and their names resolve late and only to IPv6, which alone gets through.
func TestDualStackPodsFormAJob(t *testing.T) {
	t.Parallel()
	hosts := netns.New(t, 3)
	secret := "RONDO_SECRET=" + rand.Text()
	var names []string
	var pods []*procs.Process
	for i, h := range hosts {
		h.Run(fmt.Sprintf("ip address add 2001:db8::%d/64 dev eth0 nodad", i+1))
		h.Filter("iifname eth0 drop")
		names = append(names, fmt.Sprintf("2001:db8::%d train-%d.train", i+1, i))
		pods = append(pods, procs.Start(t, h.Command(tally.Roll...), secret, "RONDO_WORKERS=3", "RONDO_FAILURE_TIMEOUT=1s",
			fmt.Sprint("JOB_COMPLETION_INDEX=", i), fmt.Sprint("HOSTNAME=train-", i)))
	}
	for _, pod := range pods {
		pod.Await("waiting for founders.*from HOSTNAME it dialled train-0.train:7946")
	}
	for _, h := range hosts {
		h.SetNames(names...)
	}
	tally.FormOneJob(t, 3, pods...)
}
