package cluster

import (
	"fmt"
	"strings"

	"github.com/rondo-go/rondo/internal/lineage"
)

// underPMI reports whether a launcher of MPICH's family started the process. srun --mpi=pmi2 sets the same variables,
// but its own say more. Only mpiexec sets MPI_LOCALNRANKS, and then Slurm's variables describe its helpers.
func underPMI(e env) bool {
	if !e.has("PMI_RANK") {
		return false
	}
	if e.has("MPI_LOCALNRANKS") {
		return !startedBySlurm(e)
	}
	sameTask := inSlurmStep(e) && e.get("PMI_RANK") == e.get("SLURM_PROCID") && e.get("PMI_SIZE") == e.get(slurmSizeName(e))
	return !sameTask && !strings.EqualFold(e.get("SLURM_MPI_TYPE"), "pmi2")
}

func readPMI(e env, s settings) (Config, error) {
	rank, workers, err := e.rankAndSize("PMI_RANK", "PMI_SIZE")
	if err != nil {
		return Config{}, err
	}
	p := placement{
		rank: rank, workers: workers, job: "mpiexec-" + s.job, port: portFor("mpiexec-" + s.job), source: "MPI_LOCALNRANKS",
		lacks: "PMI_RANK is set, but mpiexec gives no addresses, and MPI_LOCALNRANKS does not put the whole job on this host",
	}
	if err := p.readLocal(e, "MPI_LOCALRANKID", "MPI_LOCALNRANKS"); err != nil {
		return Config{}, err
	}
	switch {
	case p.oneHost:
		// mpiexec gives its job no name, but all the workers of a host descend from one helper.
		if helper := pmiHelper(); helper != 0 {
			p.job = fmt.Sprint("mpiexec-", helper)
			p.port = firstDerivedPort + helper%derivedPorts
		}
	case inSlurmStep(e):
		// In an allocation mpiexec starts its helpers as a step, one on each host.
		if err := p.readSlurmStep(e); err != nil {
			return Config{}, err
		}
	}
	return p.config(s)
}

// startedBySlurm reports whether Slurm's daemon is a nearer ancestor than any helper of mpiexec. Then the variables of
// mpiexec are those of whoever called srun or sbatch.
func startedBySlurm(e env) bool {
	for _, ancestor := range lineage.Ancestors() {
		if isPMIHelper(ancestor) {
			return false
		}
		if strings.HasPrefix(ancestor.Title, "slurmstepd: ["+e.get("SLURM_JOB_ID")+".") {
			return true
		}
	}
	return false
}

func isPMIHelper(p lineage.Process) bool { return strings.HasSuffix(p.Title, "pmi_proxy") }

// pmiHelper returns the process number of the helper that mpiexec runs on this host, or 0.
func pmiHelper() int {
	for _, ancestor := range lineage.Ancestors() {
		if isPMIHelper(ancestor) {
			return ancestor.ID
		}
	}
	return 0
}
