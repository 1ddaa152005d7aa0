package cluster

import "strings"

// Config is what a worker needs in order to find its job. It may gain fields.
type Config struct {
	// Rank is this worker's index among the founders, or -1 for a joiner.
	Rank int
	// Workers is the number of founders, or 0 for a joiner.
	Workers int
	// Expected is set for a peer, which is otherwise described as a joiner. If
	// it finds no job running, it founds one with at least so many peers in all.
	Expected int
	// Join lists the host:port of other workers, of which any one is enough.
	// It may include this worker's own address, and names that do not resolve yet.
	Join []string
	// JoinSource names the variables that Join comes from, for messages.
	JoinSource string
	// Bind is the host:port to listen on. With no host it means the address
	// that routes to the peers, and when empty a free port on that address.
	Bind string
	// Advertise is the host:port that peers dial, where that differs from Bind.
	Advertise string
	// Job names the job. Workers of different jobs refuse each other.
	Job string
	// Secret is shared by the job's workers. Clear it before logging a Config.
	Secret string
	// Source names the variables that described the job, for messages.
	// It is empty if there were none.
	Source string
	// Spec is the cluster that TF_CONFIG or DTENSOR_JOBS lists, or nil.
	Spec Spec
	// Task names this process, as in /job:worker/replica:0/task:1.
	// A joiner's name has no task number.
	Task Device
}

// A Spec maps the name of each job, in TensorFlow's sense of a role such as
// "chief" or "worker", to its tasks' addresses by task number.
type Spec map[string][]string

// TensorFlow's names for jobs.
const (
	localJob     = "localhost"
	chiefJob     = "chief"
	workerJob    = "worker"
	psJob        = "ps"
	evaluatorJob = "evaluator"
)

// Leader names the task that leads at the start: the chief, else worker 0.
// For a joiner, which knows no founder, it is the zero Device.
func (c Config) Leader() Device {
	if c.Workers < 1 {
		return Device{}
	}
	return c.founder(0)
}

// FullJobName is the name of this task without its "/job:", as in
// localhost/replica:0/task:0.
func (c Config) FullJobName() string { return strings.TrimPrefix(c.Task.String(), "/job:") }

// founder names the task of the given rank.
func (c Config) founder(rank int) Device {
	switch {
	case rank == c.Rank:
		return c.Task
	case len(c.Spec) == 1 || len(c.Spec[chiefJob]) == 0:
		return taskName(c.Task.job, rank)
	case rank == 0:
		return taskName(chiefJob, 0)
	}
	return taskName(workerJob, rank-1)
}

// numbered describes a founder of a job whose tasks have only numbers.
func numbered(rank, workers int) Config {
	return Config{Rank: rank, Workers: workers, Task: taskName(defaultJobName(workers), rank)}
}

func defaultJobName(workers int) string {
	if workers == 1 {
		return localJob
	}
	return workerJob
}
