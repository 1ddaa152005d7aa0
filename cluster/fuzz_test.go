package cluster

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
)

const pmiVars = "PMI_RANK=1|PMI_SIZE=4|"

func checkResolves(t *testing.T, getenv env) {
	c, err := Resolve(getenv)
	if err != nil {
		return
	}
	founder := 0 <= c.Rank && c.Rank < c.Workers && c.Workers <= maxWorkers
	joiner := c.Rank == -1 && c.Workers == 0 && len(c.Join) > 0
	if !founder && !joiner || c.Workers > 1 && len(c.Join) == 0 && c.Bind == "" {
		t.Fatalf("no job can start from %+v", c)
	}
	if c.Expected < 0 || c.Expected > maxWorkers || c.Expected > 0 && !joiner {
		t.Fatalf("no peer can start from %+v", c)
	}
	if _, err := parsePeers(c.Join); err != nil {
		t.Fatalf("%+v: %v", c, err)
	}
	if task, err := ParseDevice(c.Task.String()); err != nil || task != c.Task {
		t.Fatalf("task %q is read back as %q, %v", c.Task, task, err)
	}
}

func FuzzResolve(f *testing.F) {
	for _, settings := range []string{
		ownVars + "RONDO_BIND=[::1]:0", dtensorVars, "DTENSOR_JOBS=/bns/x/0:1", torchVars + "LOCAL_RANK=0", mpiVars,
		slurmVars + "SLURM_STEP_TASKS_PER_NODE=3(x2)", podVars + "RONDO_WORKERS=2|RONDO_JOIN=j-0.s:1",
		pmiVars + "MPI_LOCALNRANKS=4|MPI_LOCALRANKID=1", pmiVars + slurmVars + "MPI_LOCALNRANKS=2|MPI_LOCALRANKID=1",
		"RONDO_JOIN=a:1,b:2|RONDO_EXPECTED_WORKERS=3", "RONDO_RANK=joiner|RONDO_JOIN=a:1|" + mpiVars,
	} {
		f.Add(settings)
	}
	f.Fuzz(func(t *testing.T, settings string) { checkResolves(t, environment(settings)) })
}

// FuzzPMI gives each variable of MPICH's launcher by itself, alone or within a step of Slurm, which FuzzResolve is slow to find.
func FuzzPMI(f *testing.F) {
	f.Add("1", "4", "1", "4", "", "", false)
	f.Add(" 3\r", `"4"`, "1", "2", "a:1", "", true)
	f.Add("4", "6", "", "", "", "pmi2", true)
	f.Add("", "2", "0", "2", "", "", false)
	f.Fuzz(func(t *testing.T, rank, size, localRank, localSize, join, mpiType string, inStep bool) {
		own := map[string]string{
			"PMI_RANK": rank, "PMI_SIZE": size, "MPI_LOCALRANKID": localRank, "MPI_LOCALNRANKS": localSize,
			"RONDO_JOIN": join, "SLURM_MPI_TYPE": mpiType,
		}
		getenv := env(func(name string) string {
			if value, set := own[name]; set || !inStep {
				return value
			}
			return environment(slurmVars)(name)
		})
		checkResolves(t, getenv)
		c, err := Resolve(getenv)
		switch {
		case err != nil && !namesVariable.MatchString(err.Error()):
			t.Fatalf("%q: the error names no variable: %v", own, err)
		case err == nil && strings.HasPrefix(c.Source, "PMI_RANK"):
			wantRank, _ := strconv.Atoi(strings.TrimSpace(getenv.get("PMI_RANK")))
			wantSize, _ := strconv.Atoi(strings.TrimSpace(getenv.get("PMI_SIZE")))
			if c.Rank != wantRank || c.Workers != wantSize {
				t.Fatalf("%q gives %+v", own, c)
			}
		}
	})
}

var namesVariable = regexp.MustCompile(`(PMI|MPI|SLURM|RONDO)_[A-Z]+`)

func FuzzTFConfig(f *testing.F) {
	f.Add(`{"cluster":{"master":["a:1"],"worker":{"0":"b:2"},"ps":[]},"task":{"type":"worker","index":"0"}}`)
	f.Add(`{"cluster":{"worker":["a:1"]},"task":{"type":"evaluator"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		checkResolves(t, func(name string) string { return map[string]string{"TF_CONFIG": text}[name] })
	})
}

func FuzzHostList(f *testing.F) {
	f.Add("n[1-2],m5,o[03-04,6]x[1-2]")
	f.Fuzz(func(t *testing.T, list string) {
		hosts, err := expandHosts(list)
		if err != nil {
			return
		}
		again, err := expandHosts(strings.Join(hosts, ","))
		if err != nil || len(hosts) > maxWorkers || strings.Join(again, ",") != strings.Join(hosts, ",") {
			t.Fatalf("%q gives %q, and that gives %q, %v", list, hosts, again, err)
		}
	})
}

func FuzzParseDevice(f *testing.F) {
	f.Add("/job:worker/replica:0/task:*/device:CPU:0")
	f.Add("/gpu:1")
	f.Fuzz(func(t *testing.T, name string) {
		d, err := ParseDevice(name)
		if err != nil {
			return
		}
		if again, err := ParseDevice(d.String()); err != nil || again != d {
			t.Fatalf("%q prints as %q, which is read as %q, %v", name, d, again, err)
		}
	})
}
