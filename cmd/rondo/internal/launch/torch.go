package launch

import (
	"os"
	"runtime"
	"strconv"
)

// torchVariables returns what torchrun would set for the worker that has a rank, so that a PyTorch script runs as it is.
// Rondo's own variables take precedence over these, so other programs are not affected.
func (j *job) torchVariables(rank int) []string {
	size := strconv.Itoa(j.plan.Workers)
	variables := []string{
		"RANK=" + strconv.Itoa(rank), "LOCAL_RANK=" + strconv.Itoa(rank), "WORLD_SIZE=" + size, "LOCAL_WORLD_SIZE=" + size,
		"MASTER_ADDR=" + j.master.Addr.Addr().String(), "MASTER_PORT=" + strconv.Itoa(int(j.master.Addr.Port())),
		"RONDO_SCRATCH=" + j.dir,
	}
	if os.Getenv("OMP_NUM_THREADS") == "" {
		// By default every worker would compute on all cores.
		variables = append(variables, "OMP_NUM_THREADS="+strconv.Itoa(max(runtime.GOMAXPROCS(0)/j.plan.Workers, 1)))
	}
	return variables
}
