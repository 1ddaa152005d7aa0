package cluster

import (
	"cmp"
	"fmt"
)

// A launcher is one way to describe a job.
type launcher struct {
	source  string
	present func(env) bool
	read    func(env, settings) (Config, error)
}

// launchers is in order of precedence: what a user wrote for this very process,
// and then launchers from the innermost, since each passes on the variables of
// those around it.
var launchers = [...]launcher{
	{"RONDO_JOIN", declaredJoiner, readJoiner},
	{"RONDO_RANK and RONDO_WORKERS", whenSet("RONDO_RANK"), readFounder},
	{"TF_CONFIG", inTFCluster, readTFConfig},
	{"DTENSOR_JOBS and DTENSOR_CLIENT_ID", whenSet("DTENSOR_JOBS"), readDTensor},
	{"RANK and WORLD_SIZE", whenSet("RANK"), readTorchrun},
	{"OMPI_COMM_WORLD_RANK and OMPI_COMM_WORLD_SIZE", whenSet("OMPI_COMM_WORLD_RANK"), readMpirun},
	{"PMI_RANK and PMI_SIZE", underPMI, readPMI},
	{"SLURM_PROCID and SLURM_STEP_NODELIST", inSlurmStep, readSlurm},
	{"JOB_COMPLETION_INDEX and RONDO_WORKERS", whenSet("JOB_COMPLETION_INDEX"), readKubernetes},
	{"RONDO_JOIN", whenSet("RONDO_JOIN"), readPeer},
}

// Resolve reads the job that getenv, such as [os.Getenv], describes. The first
// of these to be set decides:
//
//  1. RONDO_RANK, or anything else that "rondo run" sets
//  2. TF_CONFIG, or DTENSOR_JOBS
//  3. torchrun's RANK
//  4. Open MPI's OMPI_COMM_WORLD_RANK, or MPICH's PMI_RANK
//  5. SLURM_PROCID, in a step that srun started
//  6. a Kubernetes Indexed Job's JOB_COMPLETION_INDEX
//  7. RONDO_JOIN, which alone makes a joiner, and with RONDO_EXPECTED_WORKERS a peer
//
// RONDO_RANK=joiner makes a joiner under any launcher, and the other RONDO_
// variables supply what a launcher lacks. With none of these the process is a
// job of one. An environment that is half set, contradicts itself, or has more
// than 16,384 workers is an error that names the variable.
//
// TF_CONFIG and DTENSOR_JOBS name the jobs that tasks and devices belong to.
// Under the others RONDO_DEVICE_JOB may, in place of "worker".
func Resolve(getenv func(string) string) (Config, error) {
	e := env(getenv)
	s, err := readSettings(e)
	if err != nil {
		return Config{}, err
	}
	l := chooseLauncher(e)
	c, err := l.read(e, s)
	if err != nil {
		return Config{}, err
	}
	c.Source = l.source
	if c.Spec == nil {
		c.Task.job = cmp.Or(s.deviceJob, c.Task.job)
	}
	if len(s.join) > 0 {
		c.JoinSource = "RONDO_JOIN"
	} else if len(c.Join) > 0 {
		c.JoinSource = cmp.Or(c.JoinSource, c.Source)
	}
	if err := s.checkAgainst(c); err != nil {
		return Config{}, err
	}
	c.Bind, c.Job = cmp.Or(c.Bind, s.bind), cmp.Or(s.job, c.Job)
	c.Advertise, c.Secret = s.advertise, s.secret
	return c, nil
}

func chooseLauncher(e env) launcher {
	for _, l := range launchers {
		if l.present(e) {
			return l
		}
	}
	return launcher{read: readAlone}
}

func whenSet(name string) func(env) bool {
	return func(e env) bool { return e.has(name) }
}

// readAlone refuses the remains of a description. They are harmless when a
// launcher is present: scripts often export WORLD_SIZE before they call srun.
func readAlone(e env, _ settings) (Config, error) {
	for _, pair := range [...]struct{ name, alone, needs string }{
		{"RONDO_WORKERS", "1", "RONDO_RANK"},
		{"DTENSOR_CLIENT_ID", "0", "DTENSOR_JOBS"},
		{"DTENSOR_NUM_CLIENTS", "1", "DTENSOR_JOBS"},
		{"WORLD_SIZE", "1", "RANK"},
		{"OMPI_COMM_WORLD_SIZE", "1", "OMPI_COMM_WORLD_RANK"},
		{"PMI_SIZE", "1", "PMI_RANK"},
	} {
		if e.has(pair.name) && e.get(pair.name) != pair.alone && !e.has(pair.needs) {
			return Config{}, fmt.Errorf("%s is set but %s is not: set both, or neither to run alone", pair.name, pair.needs)
		}
	}
	// These launchers tell the size only to an MPI library. A batch script may have inherited their variables.
	for _, clue := range [...]struct{ name, alone string }{{"PMI_ID", "0"}, {"PMIX_RANK", "0"}, {"MPI_LOCALNRANKS", "1"}} {
		if e.has(clue.name) && e.get(clue.name) != clue.alone && !inBatchScript(e) {
			return Config{}, fmt.Errorf("%s makes this one of several workers, but no variable says of how many: "+
				"set RONDO_RANK, RONDO_WORKERS and RONDO_JOIN, or RONDO_RANK=0 and RONDO_WORKERS=1 to run alone", clue.name)
		}
	}
	job, err := dtensorJobName(e, 1)
	return Config{Workers: 1, Task: taskName(job, 0)}, err
}
