package cluster

import (
	"encoding/json"
	"fmt"
	"os"
)

// Resolver returns a stand-in for the environment, for [Resolve] or a strategy's
// Launcher, in which this process is the given task of the cluster. The task's
// type is the name of its job, such as "chief" or "worker".
//
// The cluster counts as a TF_CONFIG, and hides the process's own TF_CONFIG and
// DTENSOR_JOBS. Other variables, such as RONDO_SECRET, come from the process.
// An empty Spec describes no cluster.
func (s Spec) Resolver(taskType string, index int) (func(variable string) string, error) {
	description, err := s.describe(taskType, index)
	if err != nil {
		return nil, fmt.Errorf("task %d of job %.40q: %w", index, taskType, err)
	}
	return func(variable string) string {
		switch variable {
		case "TF_CONFIG":
			return description
		case "DTENSOR_JOBS":
			return ""
		}
		return os.Getenv(variable)
	}, nil
}

// describe returns a TF_CONFIG. It reads it back, so that a fault is reported
// to the caller who made it, and not later as that of a variable.
func (s Spec) describe(taskType string, index int) (string, error) {
	type task struct {
		Type  string `json:"type"`
		Index int    `json:"index"`
	}
	text, err := json.Marshal(struct {
		Cluster Spec `json:"cluster"`
		Task    task `json:"task"`
	}{s, task{taskType, index}})
	if err != nil {
		return "", err
	}
	tf, err := parseTFConfig(string(text))
	if err == nil && len(tf.spec) > 0 {
		_, err = tf.config(settings{})
	}
	return string(text), err
}
