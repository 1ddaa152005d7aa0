package cluster_test

import (
	"fmt"
	"maps"
	"testing"
)

func (e environment) with(more environment) environment {
	both := maps.Clone(e)
	maps.Copy(both, more)
	return both
}

var slurmStep = environment{
	"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURM_PROCID": "0", "SLURM_LOCALID": "0", "SLURM_NODEID": "0",
	"SLURM_NTASKS": "2", "SLURM_STEP_NUM_TASKS": "2", "SLURM_STEP_NODELIST": "n[1-2]",
}

func TestClusterPMI(t *testing.T) {
	mpiexec := environment{"PMI_RANK": "1", "PMI_SIZE": "3", "MPI_LOCALNRANKS": "3", "MPI_LOCALRANKID": "1"}
	c := mpiexec.resolve(t)
	printsAs(t, "1 3 [127.0.0.1]", c.Rank, c.Workers, joinHosts(t, c))

	mpiexec["MPI_LOCALNRANKS"] = "2"
	mpiexec.refused(t, "RONDO_JOIN")
	c = slurmStep.with(mpiexec).resolve(t)
	printsAs(t, "1 3 [n1:20007 n2:20007] SLURM_STEP_NODELIST", c.Rank, c.Workers, c.Join, c.JoinSource+c.Bind)

	c = slurmStep.with(environment{"PMI_RANK": "0", "PMI_SIZE": "2"}).resolve(t)
	printsAs(t, "SLURM_PROCID and SLURM_STEP_NODELIST", c.Source)
}

func TestClusterHalfOfPMIIsNoJobOfOne(t *testing.T) {
	for name, says := range map[string]string{"PMI_RANK": "PMI_SIZE", "PMI_SIZE": "PMI_RANK", "PMI_ID": "PMI_ID", "PMIX_RANK": "PMIX_RANK"} {
		environment{name: "2"}.refused(t, says)
	}
}

// mpiexec -pmi-port gives no size, but says how many workers this host has.
func TestClusterTheFirstOfSeveralWithNoSizeIsNoJobOfOne(t *testing.T) {
	first := environment{"PMI_ID": "0", "MPI_LOCALRANKID": "0", "MPI_LOCALNRANKS": "2"}
	first.refused(t, "MPI_LOCALNRANKS")
	first["MPI_LOCALNRANKS"] = "1"
	printsAs(t, "1", first.resolve(t).Workers)
}

func TestClusterSlurmJobsOnOneNodeHaveTheirOwnPorts(t *testing.T) {
	taken := map[string]bool{}
	for job := range 281 {
		for step := range 32 {
			bind := slurmStep.with(environment{"SLURM_JOB_ID": fmt.Sprint(8900 + job), "SLURM_STEP_ID": fmt.Sprint(step)}).resolve(t).Bind
			if taken[bind] {
				t.Fatalf("step %d of job %d takes %s again", step, job, bind)
			}
			taken[bind] = true
		}
	}
}

func TestClusterOnlyWorkersThatAreDialledTakeTheDerivedPort(t *testing.T) {
	for node, want := range map[string]string{"15": ":20007", "16": ""} {
		printsAs(t, want, slurmStep.with(environment{
			"SLURM_STEP_NUM_TASKS": "20", "SLURM_STEP_NODELIST": "n[1-20]", "SLURM_PROCID": node, "SLURM_NODEID": node,
		}).resolve(t).Bind)
	}
	torchrun := environment{"RANK": "2", "WORLD_SIZE": "4", "LOCAL_RANK": "0", "LOCAL_WORLD_SIZE": "2", "MASTER_ADDR": "head", "MASTER_PORT": "29500"}
	printsAs(t, "", torchrun.resolve(t).Bind)
}

func TestClusterBatchScriptWithAStepsVariablesRunsAlone(t *testing.T) {
	c := slurmStep.with(environment{"SLURM_JOB_ID": "8", "SLURM_NTASKS": "1", "SLURM_GTIDS": "0"}).resolve(t)
	printsAs(t, "0 1 []", c.Rank, c.Workers, c.Join)
}

func TestClusterHostsStandInForTheLaunchers(t *testing.T) {
	c := slurmStep.with(environment{"RONDO_HOSTS": " A\r\n'::1', "}).resolve(t)
	printsAs(t, "[a:20007 [::1]:20007] :20007 RONDO_HOSTS", c.Join, c.Bind, c.JoinSource)
	slurmStep.with(environment{"RONDO_HOSTS": "a:1"}).refused(t, "RONDO_HOSTS")
}
