//go:build system

package system

import (
	"crypto/rand"
	"flag"
	"fmt"
	"testing"

	"github.com/rondo-go/rondo/tests/internal/netns"
	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/tests/internal/tally"
)

var torchrun = flag.String("torchrun", "", "the path of torchrun, for the tests that use it")

const outlive = "../../examples/deploy/outlive.sh"

// mpirun has a directory of its own, because two of Open MPI 4's can fail as they race to make and remove the one in /tmp.
func mpirun(t *testing.T, ranks string) []string {
	return []string{"mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "orte_tmpdir_base", t.TempDir(), "-n", ranks}
}

func TestMpirunFormsOneJob(t *testing.T) {
	host := netns.New(t, 1)[0]
	// Two at once, with no settings, must keep apart.
	first := procs.Start(t, host.Command(mpirun(t, "4")...).With(tally.Roll...))
	second := procs.Start(t, host.Command(mpirun(t, "4")...).With(tally.Roll...))
	tally.FormOneJob(t, 4, first)
	tally.FormOneJob(t, 4, second)
}

func TestMpichFormsOneJob(t *testing.T) {
	t.Parallel()
	mpiexec := netns.New(t, 1)[0].Command("mpiexec.mpich", "-n", "3")
	// Two at once must keep apart, also if a wrapper stands between the launcher and the program.
	first := procs.Start(t, mpiexec.With(tally.Roll...))
	second := procs.Start(t, mpiexec.With(outlive).With(tally.Roll...))
	tally.FormOneJob(t, 3, first)
	tally.FormOneJob(t, 3, second)
}

func TestJobsOutliveAKillWithTheWrapper(t *testing.T) {
	for name, launcher := range map[string][]string{
		"Open MPI": mpirun(t, "3"),
		"MPICH":    {"mpiexec.mpich", "-n", "3"},
		"torchrun": {*torchrun, "--no-python", "--standalone", "--nproc-per-node=3"},
	} {
		t.Run(name, func(t *testing.T) {
			if launcher[0] == "" {
				t.Skip("needs -torchrun")
			}
			t.Parallel()
			outlived(t, 3, procs.Start(t, netns.New(t, 1)[0].Command(launcher...).With(outlive).With(outliving...)))
		})
	}
}

func TestTorchrunFormsOneJob(t *testing.T) {
	if *torchrun == "" {
		t.Skip("needs -torchrun")
	}
	t.Parallel()
	hosts := netns.New(t, 2)
	launch := func(h *netns.Host, flags ...string) procs.Command {
		return h.Command(*torchrun, "--no-python").With(flags...).With(tally.Roll...)
	}
	tally.FormOneJob(t, 4, procs.Start(t, launch(hosts[0], "--nproc-per-node=4")))
	secret := "RONDO_SECRET=" + rand.Text()
	var nodes []*procs.Process
	for i, h := range hosts {
		node := procs.Start(t, launch(h, "--nnodes=2", "--nproc-per-node=2", "--master-addr=host0", fmt.Sprint("--node-rank=", i)), secret)
		nodes = append(nodes, node, node)
	}
	tally.FormOneJob(t, 4, nodes...)
}

// Each host has another interface that comes first and leads nowhere, and its
// own name resolves to loopback, as Debian arranges. Under torchrun, that name
// is all that the first host's workers have to go by.
func TestWorkersAdvertiseTheAddressThatReachesTheirPeers(t *testing.T) {
	for name, variables := range map[string]func(rank int) []string{
		"TF_CONFIG": func(rank int) []string {
			const cluster = `{"worker": ["host0:2222", "host0:2223", "host1:2222", "host1:2223"]}`
			return []string{fmt.Sprintf(`TF_CONFIG={"cluster": %s, "task": {"type": "worker", "index": %d}}`, cluster, rank)}
		},
		"Slurm": func(rank int) []string {
			return []string{
				"SLURM_JOB_ID=7", "SLURM_STEP_ID=0", "SLURM_STEP_NUM_TASKS=4", "SLURM_STEP_NODELIST=host[0-1]",
				"SLURM_STEP_TASKS_PER_NODE=2(x2)", fmt.Sprint("SLURM_PROCID=", rank), fmt.Sprint("SLURM_LOCALID=", rank%2),
			}
		},
		"torchrun": func(rank int) []string {
			return []string{
				"MASTER_ADDR=host0", "MASTER_PORT=29500", "WORLD_SIZE=4", "LOCAL_WORLD_SIZE=2",
				fmt.Sprint("RANK=", rank), fmt.Sprint("LOCAL_RANK=", rank%2),
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			hosts := netns.New(t, 2)
			for i, h := range hosts {
				h.Run(fmt.Sprintf("ip link add name decoy type veth peer name end && ip address add 198.51.100.%d/24 dev decoy && "+
					"ip link set dev end up && ip link set dev decoy up && ip route add default dev eth0", i+1))
				h.SetNames("127.0.1.1 "+h.Name, hosts[1-i].IP+" "+hosts[1-i].Name)
			}
			secret := "RONDO_SECRET=" + rand.Text()
			var workers []*procs.Process
			for rank := range 4 {
				workers = append(workers, procs.Start(t, hosts[rank/2].Command(tally.Roll...), append(variables(rank), secret, "RONDO_START_TIMEOUT=30s")...))
			}
			tally.FormOneJob(t, 4, workers...)
		})
	}
}

// Pods' names resolve late, and the replacement of pod 0 has a new address.
func TestIndexedJobReplacesAPod(t *testing.T) {
	t.Parallel()
	hosts, secret := netns.New(t, 4), "RONDO_SECRET="+rand.Text()
	start := func(h *netns.Host, index int) *procs.Process {
		return procs.Start(t, h.Command(gentleWorker...), secret, "RONDO_WORKERS=3",
			fmt.Sprint("JOB_COMPLETION_INDEX=", index), fmt.Sprint("HOSTNAME=train-", index))
	}
	publish := func(pods ...*netns.Host) {
		var names []string
		for index, pod := range pods {
			names = append(names, fmt.Sprintf("%s train-%d.train", pod.IP, index))
		}
		for _, h := range hosts {
			h.SetNames(names...)
		}
	}
	pods := []*procs.Process{start(hosts[0], 0), start(hosts[1], 1), start(hosts[2], 2)}
	pods[0].Await("waiting for founders")
	publish(hosts[:3]...)
	members := tally.Admitted(pods...)
	tally.GoOn(t, members)
	members[0].Kill()
	tally.GoOn(t, members[1:], members[0])
	publish(hosts[3], hosts[1], hosts[2])
	members[0] = tally.Admitted(start(hosts[3], 0))[0]
	tally.GoOn(t, members)
	tally.Finish(t, members)
}
