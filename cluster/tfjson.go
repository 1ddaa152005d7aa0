package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxTFConfig bounds the JSON before it is decoded.
const maxTFConfig = 4 << 20

// No value that is read can hold a comma, so one inside a string may go too.
var trailingComma = regexp.MustCompile(`,(\s*[\]}])`)

// tfJSON is TF_CONFIG as it is written. Keys match in any case.
type tfJSON struct {
	Cluster       map[string]json.RawMessage
	SparseCluster map[string]json.RawMessage
	Worker        json.RawMessage // A job, where the cluster around it was forgotten.
	Task          struct {
		Type  string
		Index json.RawMessage
	}
}

func parseTFConfig(text string) (tf tfConfig, err error) {
	if len(text) > maxTFConfig {
		return tf, fmt.Errorf("it is longer than %d bytes, which is the limit", maxTFConfig)
	}
	var raw tfJSON
	if err := json.Unmarshal(trailingComma.ReplaceAll([]byte(unquoteObject(text)), []byte("$1")), &raw); err != nil {
		return tf, fmt.Errorf(`%w; write JSON like {"cluster": {"worker": ["a:1", "b:1"]}, "task": {"type": "worker", "index": 0}}`, err)
	}
	tf.job = tfJobName(raw.Task.Type)
	if tf.index, err = parseTFIndex(raw.Task.Index); err != nil {
		return tf, fmt.Errorf("the task's index: %w", err)
	}
	if tf.spec, err = parseTFCluster(raw.Cluster); err != nil || len(tf.spec) > 0 {
		return tf, err
	}
	switch {
	case raw.SparseCluster != nil:
		err = errors.New(`it has a "sparseCluster" but no "cluster", and so does not list every worker: turn off dynamic workers (enableDynamicWorker in a TFJob)`)
	case raw.Worker != nil:
		err = errors.New(`it has a "worker" but no "cluster": put the jobs inside one`)
	case tf.index > 0:
		err = fmt.Errorf(`the task's index is %d, but there is no "cluster": add one that lists every worker`, tf.index)
	}
	return tf, err
}

// unquoteObject takes off the quotes that an env file leaves around a JSON
// object, whether or not those inside it are escaped.
func unquoteObject(text string) string {
	if inner, err := strconv.Unquote(text); err == nil {
		return inner
	}
	return strings.Trim(text, `"'`)
}

func tfJobName(text string) string {
	name := strings.ToLower(strings.TrimSpace(text))
	if name == "master" {
		return chiefJob
	}
	return name
}

// parseTFIndex reads a number, bare or in quotes. Some encoders write 1 as 1.0.
func parseTFIndex(raw json.RawMessage) (int, error) {
	if raw == nil || string(raw) == "null" {
		return unknown, nil
	}
	return parseNumber(strings.TrimSuffix(clean(string(raw)), ".0"), 0, maxWorkers-1)
}

// parseTFCluster leaves out jobs that have no tasks.
func parseTFCluster(jobs map[string]json.RawMessage) (Spec, error) {
	spec := Spec{}
	for _, key := range slices.Sorted(maps.Keys(jobs)) {
		tasks, err := parseTFTasks(jobs[key])
		name := tfJobName(key)
		switch {
		case err != nil:
			return nil, fmt.Errorf("job %.40q: %w", key, err)
		case len(tasks) == 0:
		case spec[name] != nil:
			return nil, fmt.Errorf("the cluster has job %.40q twice, under two spellings: keep one", name)
		default:
			spec[name] = tasks
		}
	}
	return spec, nil
}

func parseTFTasks(raw json.RawMessage) (tasks []string, err error) {
	var byIndex map[string]string
	switch {
	case json.Unmarshal(raw, &byIndex) == nil:
		tasks, err = inIndexOrder(byIndex)
	case json.Unmarshal(raw, &tasks) != nil:
		err = errors.New(`write a list such as ["a:1", "b:1"], or a map such as {"0": "a:1", "1": "b:1"}`)
	}
	for i := range tasks {
		tasks[i] = strings.TrimSpace(tasks[i])
	}
	return tasks, err
}

func inIndexOrder(byIndex map[string]string) ([]string, error) {
	tasks := make([]string, len(byIndex))
	for _, key := range slices.Sorted(maps.Keys(byIndex)) {
		index, err := parseNumber(key, 0, len(tasks)-1)
		if err != nil || tasks[index] != "" {
			return nil, fmt.Errorf("task %.40q is out of place: number the tasks from 0 to %d, each once", key, len(tasks)-1)
		}
		tasks[index] = byIndex[key]
	}
	return tasks, nil
}
