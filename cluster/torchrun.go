package cluster

import "fmt"

func readTorchrun(e env, s settings) (Config, error) {
	rank, workers, err := e.rankAndSize("RANK", "WORLD_SIZE")
	if err != nil {
		return Config{}, err
	}
	p := placement{
		rank: rank, workers: workers, unlisted: rank != 0, source: "MASTER_ADDR and MASTER_PORT",
		lacks: "RANK and WORLD_SIZE are set, but not both of MASTER_ADDR and MASTER_PORT",
	}
	if err := p.readLocal(e, "LOCAL_RANK", "LOCAL_WORLD_SIZE"); err != nil {
		return Config{}, err
	}
	host, err := optional(e, "MASTER_ADDR", parseHost)
	if err != nil {
		return Config{}, err
	}
	port, err := e.numberOr("MASTER_PORT", 1, maxPort, 0)
	if err != nil {
		return Config{}, err
	}
	if host != "" && port != 0 {
		p.hosts = []string{host}
	} else {
		p.oneHost = false // Without the port, nothing tells this job from another.
	}
	// torchrun's own store holds MASTER_PORT, and the next port is often the
	// next job's. This one is never MASTER_PORT, and differs for its neighbours.
	p.port = firstDerivedPort + port%derivedPorts
	p.job = fmt.Sprintf("torchrun-%d", port)
	if id := e.get("TORCHELASTIC_RUN_ID"); id != "" {
		p.job += "-" + id
	}
	return p.config(s)
}
