package cluster

import (
	"fmt"
	"strings"
)

// settings holds the RONDO_ variables that apply under every launcher.
type settings struct {
	workers         int // 0 if unset.
	expected        int // 0 if unset.
	join            []address
	hosts           []string
	bind, advertise string
	listen          address // What bind says.
	job, secret     string
	deviceJob       string // The job in the names of tasks and devices, if it is not the default.
}

func readSettings(e env) (s settings, err error) {
	// A secret may hold quotes; only the newline of the file it came from goes.
	s.job, s.secret = e.get("RONDO_JOB"), strings.TrimSpace(e("RONDO_SECRET"))
	if s.workers, err = e.numberOr("RONDO_WORKERS", 1, maxWorkers, 0); err != nil {
		return s, err
	}
	if s.expected, err = e.numberOr("RONDO_EXPECTED_WORKERS", 1, maxWorkers, 0); err != nil {
		return s, err
	}
	if s.join, err = optional(e, "RONDO_JOIN", parseJoin); err != nil {
		return s, err
	}
	if s.hosts, err = optional(e, "RONDO_HOSTS", parseHosts); err != nil {
		return s, err
	}
	if s.deviceJob, err = optional(e, "RONDO_DEVICE_JOB", parseJobName); err != nil {
		return s, err
	}
	if s.listen, err = optional(e, "RONDO_BIND", parseBind); err != nil {
		return s, err
	}
	advertise, err := optional(e, "RONDO_ADVERTISE", parsePeer)
	s.bind, s.advertise = s.listen.String(), advertise.String()
	if s.bind == "" && e.has("RONDO_BIND") {
		s.bind = ":0" // Unlike no setting, it asks a lone worker to listen.
	}
	return s, err
}

func parseJoin(text string) ([]address, error) {
	items, err := splitList(text)
	if err != nil {
		return nil, err
	}
	return parsePeers(items)
}

func parseHosts(text string) ([]string, error) {
	hosts, err := splitList(text)
	for i := 0; err == nil && i < len(hosts); i++ {
		hosts[i], err = parseHost(hosts[i])
	}
	return hosts, err
}

func (s settings) checkAgainst(c Config) error {
	switch {
	case s.expected > 1 && c.Source == "":
		return fmt.Errorf("RONDO_EXPECTED_WORKERS is %d, but RONDO_JOIN is not set: "+
			"set it to the peers' host:port, or to a name that resolves to all of them", s.expected)
	case s.workers != 0 && s.workers != c.Workers:
		return fmt.Errorf("RONDO_WORKERS is %d, but by %s there are %d workers: correct it or unset it", s.workers, c.Source, c.Workers)
	case s.workers == 0 && c.Workers == 1 && len(s.join) > 0:
		return fmt.Errorf("RONDO_JOIN is set, but by %s this is a job of one: set RONDO_RANK=joiner to join a running job, or RONDO_WORKERS=1 to found one", c.Source)
	}
	return nil
}
