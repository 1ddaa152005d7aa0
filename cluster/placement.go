package cluster

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"net"
)

const (
	// Derived ports lie below those that systems give to outgoing connections,
	// and below torchrun's default and Kubernetes' node ports.
	firstDerivedPort = 20000
	derivedPorts     = 9000

	// maxSeeds keeps the traffic of joining flat as a job grows.
	maxSeeds = 16

	unknown = -1
)

// A placement is what a launcher that hands out no ports knows.
//
// Only seeds need a port that is known beforehand: the first worker on each
// host. The rest take free ports, which keeps two jobs from wanting the same.
type placement struct {
	rank, workers int
	local         int      // This worker's index on its host, or unknown.
	oneHost       bool     // The whole job is on this host.
	hosts         []string // Where there are seeds.
	unlisted      bool     // This worker's host is not among those that are dialled.
	source        string   // The variables that give the hosts.
	port          int      // Where seeds listen, unless RONDO_BIND says.
	job           string
	lacks         string // Why there are no hosts, if there are none.
}

func portFor(job string) int {
	return firstDerivedPort + int(crc32.ChecksumIEEE([]byte(job))%derivedPorts)
}

func (p placement) config(s settings) (Config, error) {
	c := numbered(p.rank, p.workers)
	c.Job = p.job
	switch {
	case p.oneHost:
		p.local = p.rank
		p.hosts = []string{soleHost(s.listen.host)}
	case len(s.hosts) > 0:
		p.hosts = s.hosts
		p.unlisted = p.unlisted && len(s.hosts) >= maxSeeds // A shorter list may be of any hosts.
		p.source = "RONDO_HOSTS"
	}
	switch {
	case len(s.join) > 0:
		c.Join, c.Bind = formatAll(s.join), cmp.Or(s.bind, p.listedPort(s.join).String())
	case p.workers == 1:
	case len(p.hosts) == 0:
		return Config{}, fmt.Errorf("%s: set RONDO_JOIN to the host of rank 0 and a free port there, as in node1:7946", p.lacks)
	default:
		bind, err := p.derivedBind(s.listen)
		if err != nil {
			return Config{}, err
		}
		if s.secret != "" && !p.oneHost && bind.host == "" && isLocalhost(p.hosts[0]) {
			bind.host = "0.0.0.0" // The other hosts know this one by another name.
		}
		c.Join = formatAll(p.seeds(cmp.Or(s.listen.port, p.port)))
		c.JoinSource = p.source
		c.Bind = bind.String()
	}
	return c, nil
}

// soleHost keeps a job on one host on loopback, where it needs no secret,
// unless it is told to listen elsewhere.
func soleHost(bindHost string) string {
	if bindHost == "" || net.ParseIP(bindHost).IsUnspecified() {
		return loopback
	}
	return bindHost
}

// isLocalhost reports whether a host means this one wherever it is read.
func isLocalhost(host string) bool {
	ip := net.ParseIP(host)
	return host == "localhost" || ip.IsLoopback() || ip.IsUnspecified()
}

func (p placement) seed() bool { return p.local == 0 || p.local == unknown && p.rank == 0 }

func (p placement) seeds(port int) []address {
	seeds := make([]address, min(len(p.hosts), maxSeeds))
	for i := range seeds {
		seeds[i] = address{p.hosts[i], port}
	}
	return seeds
}

// listedPort makes sure that somebody listens where RONDO_JOIN points.
func (p placement) listedPort(join []address) address {
	switch {
	case len(join) == p.workers:
		return address{port: join[p.rank].port}
	case p.seed():
		return address{port: join[0].port}
	}
	return address{}
}

// derivedBind gives the workers of a host consecutive ports from a fixed one,
// so that one setting serves them all behind a firewall.
func (p placement) derivedBind(bind address) (address, error) {
	switch {
	case bind.port != 0:
		bind.port += max(p.local, 0)
	case p.seed() && !p.unlisted:
		bind.port = p.port
	}
	if bind.port > maxPort {
		return address{}, fmt.Errorf("RONDO_BIND: worker %d of this host would need port %d: choose a lower first port", p.local, bind.port)
	}
	return bind, nil
}

// readLocal reads this worker's index on its host and the number of workers
// there, where the launcher gives them.
func (p *placement) readLocal(e env, rankName, sizeName string) error {
	size, err := e.numberOr(sizeName, 1, p.workers, 0)
	if err != nil {
		return err
	}
	p.oneHost = size == p.workers
	p.local, err = e.numberOr(rankName, 0, cmp.Or(size, p.workers)-1, unknown)
	return err
}
