package cluster

import "cmp"

func readMpirun(e env, s settings) (Config, error) {
	rank, workers, err := e.rankAndSize("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE")
	if err != nil {
		return Config{}, err
	}
	job := "mpirun-" + cmp.Or(e.get("PMIX_NAMESPACE"), e.get("OMPI_MCA_ess_base_jobid"), s.job)
	p := placement{
		rank: rank, workers: workers, job: job, port: portFor(job), source: "OMPI_COMM_WORLD_LOCAL_SIZE",
		lacks: "mpirun gives no addresses, and OMPI_COMM_WORLD_LOCAL_SIZE does not put the whole job on this host",
	}
	if err := p.readLocal(e, "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"); err != nil {
		return Config{}, err
	}
	return p.config(s)
}
