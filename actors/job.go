package actors

import (
	"fmt"

	"github.com/rondo-go/rondo/cluster"
)

// Job is what a worker was told about its job, for the packages that build on
// a rondo.Group.
type Job struct {
	cluster.Config
	MinReplicas int
}

// JoinerTask names the task of a worker that was given no number. The ID of its
// first replica is above every founder's number, and is never given out again.
func JoinerTask(job string, firstReplica uint32) string {
	return fmt.Sprintf("/job:%s/replica:0/task:%d", job, firstReplica)
}
