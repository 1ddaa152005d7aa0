package cluster

import (
	"errors"
	"fmt"
	"strings"
)

// declaredJoiner reports whether this is a joiner whatever launcher surrounds
// it. RONDO_NOTIFY shows that RONDO_JOIN came from "rondo run".
func declaredJoiner(e env) bool {
	if e.has("RONDO_RANK") {
		return strings.EqualFold(e.get("RONDO_RANK"), "joiner")
	}
	return e.has("RONDO_NOTIFY") && e.has("RONDO_JOIN")
}

func readJoiner(_ env, s settings) (Config, error) {
	switch {
	case len(s.join) == 0:
		return Config{}, errors.New("RONDO_RANK makes this a joiner but RONDO_JOIN is not set: set it to the host:port of a running worker")
	case s.workers != 0:
		return Config{}, errors.New("RONDO_WORKERS is set but RONDO_RANK is no number: set both for a founder, or unset RONDO_WORKERS for a joiner, " +
			"or set RONDO_EXPECTED_WORKERS in its place for peers with no ranks")
	}
	return Config{Rank: -1, Join: formatAll(s.join), Task: Device{job: workerJob, replica: some(0)}}, nil
}

// readPeer describes a worker that nothing has given a rank. With no expected count that is a joiner.
func readPeer(e env, s settings) (Config, error) {
	c, err := readJoiner(e, s)
	c.Expected = s.expected
	return c, err
}

func readFounder(e env, s settings) (Config, error) {
	rank, workers, err := e.rankAndSize("RONDO_RANK", "RONDO_WORKERS")
	if err != nil {
		return Config{}, err
	}
	if workers > 1 && len(s.join) == 0 && s.listen.port == 0 {
		return Config{}, fmt.Errorf("RONDO_WORKERS is %d, but this worker can neither find the others nor be found: set RONDO_JOIN, or a port in RONDO_BIND", workers)
	}
	c := numbered(rank, workers)
	c.Join = formatAll(s.join)
	return c, nil
}
