package strategy

import "fmt"

// RuntimeConfig holds the settings that TensorFlow derives for one worker's
// runtime. It is only for comparison with TensorFlow: nothing in Rondo reads it,
// and changing it changes nothing in the job.
type RuntimeConfig struct {
	// Leader is the task that led at the start. A joiner does not know it, and keeps
	// the given one. It does not follow deaths, as [Strategy.IsChief] does.
	Leader string
	// DeviceFilters names this worker's task, whose devices are [Strategy.Devices].
	// It does not limit the targets of package function.
	DeviceFilters []string
	// Fusion and FusedOps always say that reductions alone are packed into one
	// call. In Rondo only [Gradients] does that, and its BucketBytes sets how.
	Fusion   bool
	FusedOps []string
}

// Configure returns the given settings as TensorFlow's strategy would rewrite
// them for this worker. It is only for comparison, and configures nothing.
func (s *Strategy) Configure(given RuntimeConfig) RuntimeConfig {
	filter := "/job:" + s.job.Task.Job()
	if task, numbered := s.job.Task.Task(); numbered {
		filter += fmt.Sprintf("/task:%d", task)
	}
	if leader := s.job.Leader().String(); leader != "" {
		given.Leader = leader
	}
	given.DeviceFilters, given.Fusion, given.FusedOps = []string{filter}, true, []string{"CollectiveReduce"}
	return given
}
