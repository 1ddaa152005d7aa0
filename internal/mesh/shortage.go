package mesh

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
)

// isShortage goes by the text too, since gRPC, proto.actor and the resolver flatten errors.
func isShortage(err error) bool {
	return err != nil && (errors.Is(err, syscall.EMFILE) || strings.Contains(err.Error(), syscall.EMFILE.Error()))
}

// filesNeeded allows, with each other worker, for four connections of remoting, lanes, and at times gossip and a probe.
func filesNeeded(workers int) int {
	const own, forEachPeer = 32, 8
	return own + forEachPeer*(workers-1)
}

// ExplainShortage says how many descriptors a worker of such a job needs, if err comes from a lack of them. It does so
// too if the limit is very low, since the worker that ran out may be another with the same limit.
func ExplainShortage(err error, workers int) error {
	const veryLow = 256
	workers = max(workers, 2)
	remedy := fmt.Sprintf("the limit is %d, and a worker in a job of %d needs up to %d open files besides its program's: raise it, as with ulimit -n",
		fileLimit(), workers, filesNeeded(workers))
	switch {
	case err == nil || strings.Contains(err.Error(), remedy):
		return err
	case isShortage(err):
		return fmt.Errorf("%w; %s", err, remedy)
	case fileLimit() < min(filesNeeded(workers), veryLow):
		return fmt.Errorf("%w; this worker or another may have had too many open files: %s", err, remedy)
	}
	return err
}
