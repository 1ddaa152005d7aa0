package cluster

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rondo-go/rondo/internal/lineage"
)

// Slurm numbers its pseudo-steps, such as the shell of salloc, above this.
const lastSlurmStep = 0xfffffff0

// inSlurmStep tells a task of srun from a batch script or the shell of salloc,
// which also have SLURM_PROCID=0 and the allocation's SLURM_NTASKS.
func inSlurmStep(e env) bool {
	if step, err := strconv.ParseInt(e.get("SLURM_STEP_ID"), 10, 64); err == nil && (step < 0 || step > lastSlurmStep) {
		return false
	}
	if e.has("SLURM_PROCID") && e.get("SLURM_PROCID") != "0" {
		return true
	}
	return (e.has("SLURM_STEP_NODELIST") || e.has("SLURM_STEP_NUM_TASKS")) && !inBatchScript(e)
}

// inBatchScript recognises a script that was submitted from inside a step, and so has that step's variables beside
// its own. The daemon that started it says so in its title. Where that is out of sight, as in a container, a job of
// one task cannot be the larger step that those variables describe.
func inBatchScript(e env) bool {
	for _, ancestor := range lineage.Ancestors() {
		if step, ok := strings.CutPrefix(ancestor.Title, "slurmstepd: ["+e.get("SLURM_JOB_ID")+"."); ok {
			return strings.HasPrefix(step, "batch")
		}
	}
	return e.get("SLURM_PROCID") == "0" && e.get("SLURM_NTASKS") == "1" && e.get(slurmSizeName(e)) != "1" &&
		!strings.Contains(e.get("SLURM_GTIDS"), ",")
}

func slurmSizeName(e env) string { return e.first("SLURM_STEP_NUM_TASKS", "SLURM_NTASKS") }

func readSlurm(e env, s settings) (Config, error) {
	sizeName := slurmSizeName(e)
	rank, workers, err := e.rankAndSize("SLURM_PROCID", sizeName)
	if err != nil {
		return Config{}, err
	}
	p := placement{rank: rank, workers: workers, lacks: "SLURM_PROCID is set but SLURM_STEP_NODELIST is not"}
	if err := p.readSlurmStep(e); err != nil {
		return Config{}, err
	}
	if len(p.hosts) > workers {
		return Config{}, fmt.Errorf("SLURM_STEP_NODELIST has %d hosts, but %s is only %d: correct one of them", len(p.hosts), sizeName, workers)
	}
	p.oneHost = len(p.hosts) == 1
	if p.local, err = slurmLocalRank(e, p); err != nil {
		return Config{}, err
	}
	return p.config(s)
}

// readSlurmStep reads the step's hosts, and derives the job's name and port.
func (p *placement) readSlurmStep(e env) (err error) {
	p.source = "SLURM_STEP_NODELIST"
	if p.hosts, err = optional(e, p.source, expandHosts); err != nil {
		return err
	}
	p.job = fmt.Sprintf("slurm-%s.%s", e.get("SLURM_JOB_ID"), e.get("SLURM_STEP_ID"))
	p.port = portFor(p.job)
	job, jobErr := strconv.ParseUint(e.get("SLURM_JOB_ID"), 10, 32)
	step, stepErr := strconv.ParseUint(e.get("SLURM_STEP_ID"), 10, 32)
	if jobErr == nil && stepErr == nil {
		// Jobs that share a node mostly have numbers close together, which a hash would let collide.
		const stepsApart = 32
		p.port = firstDerivedPort + int((job+step*(derivedPorts/stepsApart))%derivedPorts)
	}
	node, err := e.numberOr("SLURM_NODEID", 0, maxWorkers-1, 0)
	p.unlisted = node >= maxSeeds
	return err
}

// slurmLocalRank prefers SLURM_LOCALID, which alone is right when tasks are
// dealt to the hosts in turn rather than in blocks.
func slurmLocalRank(e env, p placement) (int, error) {
	counts, err := optional(e, "SLURM_STEP_TASKS_PER_NODE", expandCounts)
	if err != nil {
		return 0, err
	}
	local, total := unknown, 0
	if len(p.hosts) == p.workers {
		local = 0
	}
	for _, count := range counts {
		if p.rank >= total {
			local = p.rank - total
		}
		total += count
	}
	if counts != nil && (total != p.workers || p.hosts != nil && len(counts) != len(p.hosts)) {
		return 0, fmt.Errorf("SLURM_STEP_TASKS_PER_NODE puts %d tasks on %d hosts, but the step has %d on %d: correct it or unset it",
			total, len(counts), p.workers, len(p.hosts))
	}
	return e.numberOr("SLURM_LOCALID", 0, p.workers-1, local)
}

// expandCounts reads tasks per node: 3(x2),1 is 3 3 1.
func expandCounts(text string) ([]int, error) {
	var counts []int
	for item := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return r == ',' }) {
		count, times, err := parseRepeat(item)
		if err != nil {
			return nil, fmt.Errorf("%w: write it like 3(x2),1", err)
		}
		if len(counts)+times > maxWorkers {
			return nil, errTooManyHosts
		}
		counts = append(counts, slices.Repeat([]int{count}, times)...)
	}
	return counts, nil
}

func parseRepeat(item string) (count, times int, err error) {
	countText, timesText := item, "1"
	if repeated, ok := strings.CutSuffix(strings.TrimSpace(item), ")"); ok {
		countText, timesText, _ = strings.Cut(repeated, "(x")
	}
	if count, err = parseNumber(countText, 1, maxWorkers); err != nil {
		return 0, 0, err
	}
	times, err = parseNumber(timesText, 1, maxWorkers)
	return count, times, err
}
