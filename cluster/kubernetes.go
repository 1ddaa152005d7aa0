package cluster

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Every pod has an address of its own, so all jobs can use one port.
const podPort = 7946

func readKubernetes(e env, s settings) (Config, error) {
	if s.workers == 0 {
		return Config{}, errors.New("JOB_COMPLETION_INDEX is set, but an Indexed Job gives no size: set RONDO_WORKERS to its completions")
	}
	rank, workers, err := e.rankAndSize("JOB_COMPLETION_INDEX", "RONDO_WORKERS")
	if err != nil {
		return Config{}, err
	}
	p := placement{
		rank: rank, workers: workers, port: podPort, source: "HOSTNAME",
		lacks: "JOB_COMPLETION_INDEX is set, but HOSTNAME is not <job>-<index>",
	}
	if job, ok := indexedJobName(e.get("HOSTNAME"), rank); ok {
		p.job, p.hosts = job, podHosts(job, job, workers)
		s.join = withSiblings(s.join, job, workers)
	}
	return p.config(s)
}

func indexedJobName(hostname string, index int) (string, bool) {
	host, err := parseHost(hostname)
	pod, _, _ := strings.Cut(host, ".")
	job, ok := strings.CutSuffix(pod, "-"+strconv.Itoa(index))
	return job, ok && err == nil
}

func podHosts(job, domain string, workers int) []string {
	hosts := make([]string, min(workers, maxSeeds))
	for i := range hosts {
		hosts[i] = fmt.Sprintf("%s-%d.%s", job, i, domain)
	}
	return hosts
}

// withSiblings widens a RONDO_JOIN of pod 0 alone to the other pods. Otherwise
// the replacement of pod 0 would know nobody but itself.
func withSiblings(join []address, job string, workers int) []address {
	if len(join) != 1 {
		return join
	}
	domain, ok := strings.CutPrefix(join[0].host, job+"-0.")
	if !ok {
		return join
	}
	return placement{hosts: podHosts(job, domain, workers)}.seeds(join[0].port)
}
