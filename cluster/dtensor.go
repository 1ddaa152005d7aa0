package cluster

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
)

// DTensorJobs returns the addresses or /bns/ names that DTENSOR_JOBS lists, as
// given, or nil if it is not set. Unlike [Resolve] it reads no other variable,
// so it serves a process that is not one of the job's clients.
func DTensorJobs(getenv func(string) string) ([]string, error) {
	return optional(getenv, "DTENSOR_JOBS", parseDTensorJobs)
}

// parseDTensorJobs returns the entries as given. They are addresses, or /bns/
// names, which must be in task order.
func parseDTensorJobs(text string) ([]string, error) {
	jobs, err := splitList(text)
	if err != nil || !slices.ContainsFunc(jobs, isBNS) {
		return jobs, err
	}
	previous := 0
	for _, job := range jobs {
		taskText, _, _ := strings.Cut(path.Base(job), ":")
		task, err := parseNumber(taskText, previous, math.MaxInt)
		if err != nil || !isBNS(job) {
			return nil, fmt.Errorf("%.80q is out of place: list only /bns/ names, in the order of their task numbers", job)
		}
		previous = task
	}
	return jobs, nil
}

func isBNS(job string) bool { return strings.HasPrefix(job, "/bns/") }

func readDTensor(e env, s settings) (Config, error) {
	jobs, err := DTensorJobs(e)
	if err != nil {
		return Config{}, err
	}
	rank, err := dtensorClient(e, len(jobs))
	if err != nil {
		return Config{}, err
	}
	name, err := dtensorJobName(e, len(jobs))
	if err != nil {
		return Config{}, err
	}
	var c Config
	if isBNS(jobs[0]) {
		c, err = placement{rank: rank, workers: len(jobs), local: unknown, lacks: "/bns/ names cannot be dialled"}.config(s)
	} else {
		c, err = listed(rank, jobs, s)
	}
	if err != nil {
		return Config{}, fmt.Errorf("DTENSOR_JOBS: %w", err)
	}
	c.Spec, c.Task = Spec{name: jobs}, taskName(name, rank)
	return c, nil
}

func dtensorClient(e env, clients int) (id int, err error) {
	_, err = e.numberOr("DTENSOR_NUM_CLIENTS", clients, clients, clients)
	if err == nil && (clients > 1 || e.has("DTENSOR_CLIENT_ID")) {
		id, err = e.number("DTENSOR_CLIENT_ID", 0, clients-1)
	}
	if err != nil {
		return 0, fmt.Errorf("%w (DTENSOR_JOBS lists %d)", err, clients)
	}
	return id, nil
}

func dtensorJobName(e env, clients int) (string, error) {
	name, err := optional(e, "DTENSOR_JOB_NAME", parseJobName)
	return cmp.Or(name, defaultJobName(clients)), err
}
