package cluster

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

// environment reads "NAME=value|NAME=value". A later setting wins.
func environment(settings string) env {
	values := map[string]string{}
	for setting := range strings.SplitSeq(settings, "|") {
		name, value, _ := strings.Cut(setting, "=")
		values[name] = value
	}
	return func(name string) string { return values[name] }
}

const (
	ownVars     = "RONDO_RANK=1|RONDO_WORKERS=8|RONDO_JOIN=a:1|"
	tfVars      = `TF_CONFIG={"cluster":{"worker":["a:1","b:2"]},"task":{"type":"worker","index":1}}|`
	dtensorVars = "DTENSOR_JOBS=a:1,b:2|DTENSOR_CLIENT_ID=1|"
	torchVars   = "RANK=2|WORLD_SIZE=4|MASTER_ADDR=head|MASTER_PORT=29500|"
	mpiVars     = "OMPI_COMM_WORLD_RANK=3|OMPI_COMM_WORLD_SIZE=5|OMPI_COMM_WORLD_LOCAL_SIZE=5|"
	slurmVars   = "SLURM_PROCID=4|SLURM_STEP_NUM_TASKS=6|SLURM_STEP_NODELIST=n[1-2]|SLURM_JOB_ID=9|SLURM_STEP_ID=0|"
	podVars     = "JOB_COMPLETION_INDEX=1|HOSTNAME=j-1|"
)

func TestResolve(t *testing.T) {
	const slurmPort = 20009
	for settings, want := range map[string]string{
		ownVars + tfVars + torchVars + slurmVars:                            "1 of 8 [a:1]",
		tfVars + torchVars + slurmVars + podVars:                            "1 of 2 [a:1 b:2] :2",
		tfVars + dtensorVars:                                                "1 of 2 [a:1 b:2] :2",
		dtensorVars + mpiVars:                                               "1 of 2 [a:1 b:2] :2",
		"TF_CONFIG={}|" + torchVars + mpiVars:                               "2 of 4 [head:22500]",
		mpiVars + slurmVars + "RONDO_BIND=:10":                              "3 of 5 [127.0.0.1:10] :13",
		mpiVars + "RONDO_BIND=127.0.0.2:10":                                 "3 of 5 [127.0.0.2:10] 127.0.0.2:13",
		mpiVars + "RONDO_JOIN=a:1,a:2,a:3,a:4,a:5":                          "3 of 5 [a:1 a:2 a:3 a:4 a:5] :4",
		torchVars + "LOCAL_WORLD_SIZE=4":                                    "2 of 4 [127.0.0.1:22500]",
		torchVars + "MASTER_ADDR=::1":                                       "2 of 4 [[::1]:22500]",
		slurmVars + podVars + "WORLD_SIZE=6":                                fmt.Sprintf("4 of 6 [n1:%d n2:%[1]d]", slurmPort),
		slurmVars + "SLURM_LOCALID=0":                                       fmt.Sprintf("4 of 6 [n1:%d n2:%[1]d] :%[1]d", slurmPort),
		slurmVars + "SLURM_STEP_NODELIST=n1":                                fmt.Sprintf("4 of 6 [127.0.0.1:%d]", slurmPort),
		slurmVars + "RONDO_JOIN=a:1|RONDO_NOTIFY=/s":                        "-1 of 0 [a:1]",
		slurmVars + "RONDO_JOIN=a:1|RONDO_RANK=Joiner":                      "-1 of 0 [a:1]",
		"RONDO_JOIN=a:1":                                                    "-1 of 0 [a:1]",
		"RONDO_RANK=0|RONDO_WORKERS=2|RONDO_BIND=:1":                        "0 of 2 [] :1",
		"RONDO_BIND=:0":                                                     "0 of 1 [] :0",
		"DTENSOR_JOBS=127.0.0.2:1,b:1|DTENSOR_CLIENT_ID=0":                  "0 of 2 [127.0.0.2:1 b:1] 127.0.0.2:1",
		"DTENSOR_JOBS=/bns/x/0,/bns/x/1|DTENSOR_CLIENT_ID=0|RONDO_JOIN=a:1": "0 of 2 [a:1] :1",

		// None of these is a job.
		"RONDO_RANK= |RONDO_JOB=j|RONDO_SECRET=s":                 "0 of 1 []",
		"SLURM_PROCID=0|SLURM_NTASKS=8|SLURM_JOB_NODELIST=n[1-2]": "0 of 1 []",
		slurmVars + "SLURM_PROCID=0|SLURM_STEP_ID=4294967290":     "0 of 1 []",
		"HOSTNAME=web-0|MASTER_ADDR=head|WORLD_SIZE=1":            "0 of 1 []",
		"DTENSOR_JOBS=a:1":                "0 of 1 []",
		torchVars + "RANK=0|WORLD_SIZE=1": "0 of 1 []",
	} {
		c, err := Resolve(environment(settings))
		if got := strings.TrimSpace(fmt.Sprintln(c.Rank, "of", c.Workers, c.Join, c.Bind)); err != nil || got != want {
			t.Errorf("%s:\ngot  %s, %v\nwant %s", settings, got, err, want)
		}
	}
}

func TestResolveNamesTheCause(t *testing.T) {
	const task = `,"task":{"type":"chief","index":0}}`
	for settings, want := range map[string]string{
		"RONDO_RANK=0":                                   "RONDO_WORKERS is not set",
		"RONDO_WORKERS=2":                                "RONDO_RANK is not",
		"RONDO_WORKERS=2|RONDO_JOIN=a:1":                 "RONDO_RANK is no number",
		"RONDO_RANK=joiner":                              "RONDO_JOIN is not set",
		"RONDO_RANK=1|RONDO_WORKERS=2":                   "set RONDO_JOIN",
		ownVars + "RONDO_RANK=8":                         `RONDO_RANK: "8" is not a whole number from 0 to 7`,
		ownVars + "RONDO_WORKERS=99999999999":            "RONDO_WORKERS",
		"RONDO_JOIN=a":                                   "RONDO_JOIN",
		"RONDO_JOIN=,":                                   "RONDO_JOIN",
		"RONDO_JOIN=a:0":                                 "RONDO_JOIN",
		"RONDO_JOIN=http://a:1":                          "RONDO_JOIN",
		"RONDO_JOIN=" + strings.Repeat("a:1,", 20000):    "limit",
		"RONDO_BIND=a:65536":                             "RONDO_BIND",
		"RONDO_ADVERTISE=:1":                             "RONDO_ADVERTISE",
		mpiVars + "RONDO_BIND=:65535":                    "RONDO_BIND",
		mpiVars + "RONDO_WORKERS=4":                      "RONDO_WORKERS is 4",
		mpiVars + "OMPI_COMM_WORLD_LOCAL_SIZE=6":         "OMPI_COMM_WORLD_LOCAL_SIZE",
		"OMPI_COMM_WORLD_SIZE=2":                         "OMPI_COMM_WORLD_RANK is not",
		"WORLD_SIZE=2":                                   "RANK is not",
		"RANK=0":                                         "WORLD_SIZE is not set",
		torchVars + "MASTER_PORT=":                       "MASTER_PORT",
		torchVars + "MASTER_ADDR=head:1":                 "MASTER_ADDR",
		torchVars + "RANK=0|WORLD_SIZE=1|RONDO_JOIN=a:1": "RONDO_RANK=joiner",
		"DTENSOR_CLIENT_ID=1":                            "DTENSOR_JOBS is not",
		dtensorVars + "DTENSOR_NUM_CLIENTS=3":            "DTENSOR_NUM_CLIENTS",
		dtensorVars + "DTENSOR_JOB_NAME=a/b":             "DTENSOR_JOB_NAME",
		dtensorVars + "DTENSOR_JOBS=a:1,A:1":             "listed twice",
		dtensorVars + "DTENSOR_JOBS=/bns/x/0,/bns/x/1":   "set RONDO_JOIN",
		dtensorVars + tfVars + "DTENSOR_CLIENT_ID=0":     "different jobs",
		podVars + "RONDO_WORKERS=2|HOSTNAME=other":       "HOSTNAME",
		podVars + "RONDO_WORKERS=1":                      "JOB_COMPLETION_INDEX",

		"SLURM_PROCID=1|SLURM_NTASKS=2":                            "SLURM_STEP_NODELIST is not",
		slurmVars + "SLURM_PROCID=":                                "SLURM_PROCID is not set",
		slurmVars + "SLURM_STEP_NODELIST=n[1-7]":                   "has 7 hosts",
		slurmVars + "SLURM_STEP_NODELIST=n[0-99999999999]":         "limit",
		slurmVars + "SLURM_STEP_NODELIST=n[0-9223372036854775807]": "limit",
		slurmVars + "SLURM_STEP_NODELIST=n[1-999][1-999][1-999]":   "limit",
		slurmVars + "SLURM_STEP_NODELIST=n[2-1]":                   "backwards",
		slurmVars + "SLURM_STEP_NODELIST=n[1-2":                    "never closed",
		slurmVars + "SLURM_STEP_NODELIST=n[]":                      "SLURM_STEP_NODELIST",
		slurmVars + "SLURM_STEP_TASKS_PER_NODE=2(x2)":              "4 tasks on 2 hosts",
		slurmVars + "SLURM_STEP_TASKS_PER_NODE=1(x99999999999)":    "SLURM_STEP_TASKS_PER_NODE",

		`TF_CONFIG={'cluster': {}}`:                                       "write JSON like",
		`TF_CONFIG={"task":{"type":"worker","index":2}}`:                  `no "cluster"`,
		`TF_CONFIG={"worker":["a:1","b:1"]}`:                              `no "cluster"`,
		`TF_CONFIG={"cluster":{"worker":["a:1","b:1"]}}`:                  "which task this is",
		`TF_CONFIG={"cluster":{"worker":["a:1"]},"task":{"index":1}}`:     "only tasks 0 to 0",
		`TF_CONFIG={"cluster":{"worker":["a:1"]},"task":{"index":0.5}}`:   "index",
		`TF_CONFIG={"cluster":{"worker":["a:1"]}` + task:                  "no such job",
		`TF_CONFIG={"cluster":{"worker":{"0":"a:1","2":"b:1"}}}`:          "out of place",
		`TF_CONFIG={"cluster":{"worker":"a:1"}}`:                          "write a list",
		`TF_CONFIG={"cluster":{"chief":["a:1","b:1"]}` + task:             "2 chiefs",
		`TF_CONFIG={"cluster":{"chief":["a:1"],"master":["b:1"]}` + task:  "twice",
		`TF_CONFIG={"cluster":{"chief":["a:1"],"workers":["b:1"]}` + task: `"workers"`,
	} {
		if c, err := Resolve(environment(settings)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200s:\ngot %+v, %v; want an error that says %s", settings, c, err, want)
		}
	}
}

func TestUntidyInputMeansTheSame(t *testing.T) {
	for untidy, tidy := range map[string]string{
		"RONDO_RANK=\"1\"\r|RONDO_WORKERS= 08 |RONDO_JOIN= A:1 ,\r\n'b:2'; c:3,|RONDO_SECRET=s\n|RONDO_JOB='j'": ownVars + "RONDO_JOIN=a:1,b:2,c:3|RONDO_SECRET=s|RONDO_JOB=j",
		dtensorVars + `DTENSOR_JOBS="a:1", "b:2",`:                                                              dtensorVars,
		slurmVars + "SLURM_STEP_NODELIST=N[1, 2], |SLURM_STEP_TASKS_PER_NODE=3 (X2),":                           slurmVars + "SLURM_STEP_TASKS_PER_NODE=3,3",
	} {
		got, gotErr := Resolve(environment(untidy))
		want, wantErr := Resolve(environment(tidy))
		if gotErr != nil || wantErr != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q:\ngot  %+v, %v\nwant %+v, %v", untidy, got, gotErr, want, wantErr)
		}
	}
}

func TestSettingsApplyUnderEveryLauncher(t *testing.T) {
	for _, settings := range []string{"", ownVars, tfVars, dtensorVars, torchVars, mpiVars, slurmVars, podVars + "RONDO_WORKERS=2|"} {
		c, err := Resolve(environment(settings + `RONDO_JOB=j|RONDO_SECRET="s"|RONDO_ADVERTISE=x:9`))
		if err != nil || c.Job != "j" || c.Secret != `"s"` || c.Advertise != "x:9" || (c.Source == "") != (settings == "") {
			t.Errorf("%s: got %+v, %v", settings, c, err)
		}
	}
}

func TestQuotesAroundTFConfigMakeNoDifference(t *testing.T) {
	const object = `{"cluster":{"worker":["a:1","b:2"]},"task":{"type":"worker","index":1},"note":"it's"}`
	want, err := Resolve(environment("TF_CONFIG=" + object))
	if err != nil || want.Workers != 2 {
		t.Fatal(want, err)
	}
	for _, form := range []string{`"%s"`, `'%s'`, "%q", " %q\r\n"} {
		text := fmt.Sprintf(form, object)
		if got, err := Resolve(environment("TF_CONFIG=" + text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v, want %+v: %v", text, got, want, err)
		}
	}
}
