//go:build system

package system

import (
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/tests/internal/tally"
)

// underSlurm runs a line of shell on the controller of a new cluster. The program is its "$@", and $RONDO_SECRET is set.
func underSlurm(t *testing.T, script string, program procs.Command, env ...string) *procs.Process {
	return procs.Start(t, procs.Command{"./slurm.sh", "sh", "-ec", script, "sh"}.With(program...), append(env, "RONDO_SECRET=s")...)
}

// outliving has replica 1 killed once the job has formed, and the others count themselves.
var outliving = procs.Register("outliving", func([]string) error {
	return rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		if _, err := rondo.Barrier(ctx, g); err != nil {
			return err
		}
		if g.ID() == 1 {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
		count := []int{1}
		_, err := rondo.AllReduce(ctx, g, count, count, rondo.Sum)
		// This stands for work, and gives a launcher that would end the survivors the time to do so.
		time.Sleep(1500 * time.Millisecond)
		fmt.Printf("replica %d counts %d.\n", g.ID(), count[0])
		return err
	})
})

func outlived(t *testing.T, size int, launchers ...*procs.Process) {
	t.Helper()
	var output string
	for _, p := range launchers {
		output += p.Succeeds()
	}
	for id := range size {
		if want := fmt.Sprintf("replica %d counts %d.", id, size-1); id != 1 && !strings.Contains(output, want) {
			t.Errorf("no line says %q", want)
		}
	}
}

// awaitJobs is shell that waits until the queue is empty, and prints what the batch jobs wrote.
const awaitJobs = `while [ -n "$(squeue --noheader)" ]; do sleep 0.1; done; cat /run/slurm/*.out`

// The nodes' names in Slurm do not resolve, and the cluster's default is to end a step when a task dies.
func TestTheSbatchExampleOutlivesAKill(t *testing.T) {
	t.Parallel()
	const script = `sbatch --output /run/slurm/job.out ../../examples/deploy/job.sbatch "$@"; ` + awaitJobs
	outlived(t, 6, underSlurm(t, script, outliving, "SLURM_SH_HOSTNAME=host"))
}

func TestSlurmNamesThatDoNotResolveAreExplained(t *testing.T) {
	t.Parallel()
	srun := underSlurm(t, `srun -N2 "$@"`, tally.Roll, "SLURM_SH_HOSTNAME=host", "RONDO_START_TIMEOUT=1s")
	srun.Await(`^error: .*from SLURM_STEP_NODELIST it dialled node1:\d+ \((no such name|the name does not resolve)`)
	if srun.Fails(); strings.Contains(srun.Output(), "RONDO_JOIN") {
		t.Error("it names a variable that was never set")
	}
}

func TestSlurmFormsOneJob(t *testing.T) {
	for name, script := range map[string]string{
		"srun":                `srun -W0 -N3 -n5 "$@"`,
		"srun with pmi2":      `srun -W0 -N2 -n5 --mpi=pmi2 "$@"`,
		"MPICH in allocation": `salloc -N2 -n5 mpiexec.mpich -n 5 "$@"`,
		"srun under MPICH":    `mpiexec.mpich -n 1 srun -W0 -N2 -n5 "$@"`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tally.FormOneJob(t, 5, underSlurm(t, script, tally.Roll, "SLURM_WAIT=0"))
		})
	}
}

func TestProgramsInOneSlurmStepEachForm(t *testing.T) {
	t.Parallel()
	output := underSlurm(t, `srun -W0 -N2 -n4 sh -ec '"$@"; "$@"; "$@"' sh "$@"`, tally.Roll).Succeeds()
	if got := strings.Count(output, " has 1111."); got != 12 {
		t.Errorf("%d workers were in a job of four, want 12", got)
	}
}

// The batch script has the variables of the step that submitted it.
func TestABatchScriptSubmittedFromAStepRunsAlone(t *testing.T) {
	t.Parallel()
	const script = `for tasks in 1 2; do
		srun -W0 -n2 --mpi=pmi2 sh -c '[ $SLURM_PROCID = 1 ] || sbatch -n$0 --output /run/slurm/%j.out --wrap "$*"' $tasks "$@"
	done; ` + awaitJobs
	if got := strings.Count(underSlurm(t, script, tally.Roll, "RONDO_START_TIMEOUT=10s").Succeeds(), "rank 0 has 1."); got != 2 {
		t.Errorf("%d scripts ran alone, want 2", got)
	}
}

func TestABatchScriptSubmittedUnderMpichRunsAlone(t *testing.T) {
	t.Parallel()
	const script = `mpiexec.mpich -n 2 sh -c '[ $PMI_RANK = 0 ] || sbatch -n1 --output /run/slurm/%j.out --wrap "$*"' sh "$@"; ` + awaitJobs
	if !strings.Contains(underSlurm(t, script, tally.Roll, "RONDO_START_TIMEOUT=10s").Succeeds(), "rank 0 has 1.") {
		t.Error("the script did not run alone")
	}
}
