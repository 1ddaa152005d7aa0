// Package cluster_test checks the jobs that launchers describe in the environment.
package cluster_test

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rondo-go/rondo/cluster"
)

// environment is an environment, which is all that package cluster reads.
type environment map[string]string

func (e environment) get(name string) string { return e[name] }

func (e environment) resolve(t *testing.T) cluster.Config {
	t.Helper()
	c, err := cluster.Resolve(e.get)
	if err != nil {
		t.Fatalf("%v: %v", e, err)
	}
	return c
}

func (e environment) refused(t *testing.T, phrase string) {
	t.Helper()
	if c, err := cluster.Resolve(e.get); err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("%v: got %+v, %v; want an error that says %q", e, c, err, phrase)
	}
}

// printsAs compares the printed forms of values, joined by spaces.
func printsAs(t *testing.T, want string, got ...any) {
	t.Helper()
	if got := strings.TrimSpace(fmt.Sprintln(got...)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func joinHosts(t *testing.T, c cluster.Config) (hosts []string) {
	t.Helper()
	for _, address := range c.Join {
		host, _, err := net.SplitHostPort(address)
		if err != nil {
			t.Fatal(err)
		}
		hosts = append(hosts, host)
	}
	return hosts
}

func TestClusterNothingSet(t *testing.T) {
	c := environment{}.resolve(t)
	printsAs(t, "0 1 localhost localhost/replica:0/task:0", c.Rank, c.Workers, c.Task.Job(), c.FullJobName())
	if c.Join != nil || c.Bind != "" || c.Spec != nil {
		t.Errorf("a lone worker has addresses: %+v", c)
	}
}

func TestClusterTwoLogicalDevices(t *testing.T) {
	const want = "[/job:localhost/replica:0/task:0/device:CPU:0 /job:localhost/replica:0/task:0/device:CPU:1] <nil>"
	c := environment{}.resolve(t)
	local, err := c.LocalDevices(2)
	printsAs(t, want, local, err)
	global, err := c.GlobalDevices(2)
	printsAs(t, want, global, err)
	printsAs(t, "CPU CPU", cluster.CPU, local[0].Type())
}

func TestClusterDeviceNames(t *testing.T) {
	for name, want := range map[string]string{
		"/job:worker/replica:0/task:1/device:CPU:2": "/job:worker/replica:0/task:1/device:CPU:2",
		"/job:worker/task:1":                        "/job:worker/task:1",
		"":                                          "",
		"/cpu:0":                                    "/device:CPU:0",
		"CPU: 0":                                    "/device:CPU:0",
		"/task:*/device:cpu":                        "/device:CPU:*",
		"/gpu:1":                                    "/device:GPU:1",
		"/job:w/device:TPU:0":                       "/job:w/device:TPU:0",
	} {
		d, err := cluster.ParseDevice(name)
		if err != nil || d.String() != want {
			t.Errorf("%q: got %q, %v; want %q", name, d, err, want)
		}
		accelerator := strings.Contains(want, "GPU") || strings.Contains(want, "TPU")
		if err := d.CheckPlacement(); accelerator != strings.Contains(fmt.Sprint(err), "devices are CPUs") {
			t.Errorf("placing work on %q: %v", name, err)
		}
	}
}

func TestClusterDTensorJobsAsGiven(t *testing.T) {
	for _, c := range []struct {
		format      string
		first, step int
		refused     bool
	}{
		{"/bns/localhost/%d", 0, 1, false},
		{"/bns/localhost/%d:8888", 0, 1, false},
		{"/bns/localhost/%d", 100, -1, true},
		{"/bns/localhost/%d:8888", 100, -1, true},
		{"localhost:%d", 16, -1, false},
	} {
		var want []string
		for i := range 16 {
			want = append(want, fmt.Sprintf(c.format, c.first+i*c.step))
		}
		env := environment{"DTENSOR_JOBS": strings.Join(want, ","), "DTENSOR_CLIENT_ID": "0", "RONDO_JOIN": "head:7000"}
		if c.refused {
			env.refused(t, "DTENSOR_JOBS")
			env.refused(t, "order")
		} else if got := env.resolve(t).Spec["worker"]; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestClusterSeveralDTensorJobs(t *testing.T) {
	env := environment{"DTENSOR_JOBS": "b:3,b:2,a:1", "DTENSOR_CLIENT_ID": "2"}
	c := env.resolve(t)
	printsAs(t, "2 3 worker/replica:0/task:2 [b:3 b:2 a:1] :1", c.Rank, c.Workers, c.FullJobName(), c.Join, c.Bind)
	env["DTENSOR_JOB_NAME"] = "chief"
	global, err := env.resolve(t).GlobalDevices(1)
	printsAs(t, "/job:chief/replica:0/task:1/device:CPU:0 <nil>", global[1], err)
	for _, id := range []string{"3", "-1", ""} {
		env["DTENSOR_CLIENT_ID"] = id
		env.refused(t, "DTENSOR_CLIENT_ID")
	}
}

func tfConfig(job string, index int) environment {
	const spec = `{"chief": ["c:1"], "worker": ["w:2", "w:3"], "ps": ["p:4"], "evaluator": ["e:5"]}`
	return environment{"TF_CONFIG": fmt.Sprintf(`{"cluster": %s, "task": {"type": %q, "index": %d}}`, spec, job, index)}
}

func TestClusterTFConfig(t *testing.T) {
	for rank, env := range []environment{tfConfig("chief", 0), tfConfig("worker", 0), tfConfig("worker", 1)} {
		c := env.resolve(t)
		printsAs(t, fmt.Sprintf("%d 3 :%d [c:1 w:2 w:3] [p:4]", rank, rank+1), c.Rank, c.Workers, c.Bind, c.Join, c.Spec["ps"])
		global, err := c.GlobalDevices(1)
		printsAs(t, "[/job:chief/replica:0/task:0/device:CPU:0 /job:worker/replica:0/task:0/device:CPU:0 /job:worker/replica:0/task:1/device:CPU:0] <nil>", global, err)
	}
	c := tfConfig("evaluator", 0).resolve(t)
	printsAs(t, "1 [] evaluator", c.Workers, c.Join, c.Task.Job())
	tfConfig("ps", 0).refused(t, "takes no part in collectives")
}

func TestClusterTFConfigAsReallyWritten(t *testing.T) {
	want := environment{"TF_CONFIG": `{"cluster":{"chief":["c:1"],"worker":["w:2","w:3"]},"task":{"type":"worker","index":1}}`}.resolve(t)
	for _, text := range []string{
		`{"cluster":{"chief":["c:1"],"worker":["w:2","w:3"]},"task":{"type":"worker","index":"1"}}`,
		`{"cluster":{"chief":{"0":"c:1"},"worker":{"1":"w:3","0":"w:2"}},"task":{"type":"worker","index":1}}`,
		`{"cluster":{"chief":["c:1"],"worker":["w:2","w:3"]},"task":{"type":"worker","index":1,"trial":"7"},"environment":"cloud"}`,
		`{"cluster":{"master":["c:1"],"worker":["w:2","w:3"],"ps":[],},"task":{"type":"worker","index":1}, }`,
		"\ufeff'{\"Cluster\":{\"Chief\":[\" c:1\"],\r\n\"Worker\":[\"w:2\",\"w:3 \"]},\"Task\":{\"Type\":\"WORKER\",\"Index\":1.0}}'\r\n",
	} {
		got := environment{"TF_CONFIG": text}.resolve(t)
		if diff := cmp.Diff(want, got, cmp.Comparer(func(a, b cluster.Device) bool { return a == b })); diff != "" {
			t.Errorf("%s (-want +got):\n%s", text, diff)
		}
	}
	c := environment{"TF_CONFIG": `{"cluster":{"master":["c:1"],"worker":["w:2"]},"task":{"type":"master","index":0}}`}.resolve(t)
	printsAs(t, "0 2 chief", c.Rank, c.Workers, c.Task.Job())
	for _, text := range []string{`{}`, `{"cluster":{}}`, `{"task":{"type":"worker","index":0}}`} {
		c := environment{"TF_CONFIG": text}.resolve(t)
		printsAs(t, "0 1 [] localhost", c.Rank, c.Workers, c.Join, c.Task.Job())
	}
}

func TestClusterSparseTFConfigIsNoJobOfOne(t *testing.T) {
	environment{"TF_CONFIG": `{"sparseCluster":{"worker":{"0":"w:1"},"ps":[]},"task":{"type":"worker","index":0}}`}.refused(t, "sparseCluster")
}

func TestClusterLeader(t *testing.T) {
	printsAs(t, "/job:chief/replica:0/task:0", tfConfig("worker", 1).resolve(t).Leader())
	env := environment{"TF_CONFIG": `{"cluster":{"worker":["w:1","w:2"]},"task":{"type":"worker","index":1}}`}
	printsAs(t, "/job:worker/replica:0/task:0", env.resolve(t).Leader())
}

func TestClusterSlurmHosts(t *testing.T) {
	for list, want := range map[string]string{
		"n[1-2],m5,o[3-4,6,7-9]": "[n1 n2 m5 o3 o4 o6 o7 o8 o9]",
		"n[009-011]":             "[n009 n010 n011]",
		"r[1-2]n[9-10].ib":       "[r1n9.ib r1n10.ib r2n9.ib r2n10.ib]",
	} {
		for _, size := range []string{"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"} {
			c := environment{"SLURM_PROCID": "2", size: "9", "SLURM_STEP_NODELIST": list}.resolve(t)
			printsAs(t, "2 9 "+want, c.Rank, c.Workers, joinHosts(t, c))
		}
	}
}

// The workers of each host count up from the port of RONDO_BIND.
func TestClusterSlurmTasksPerNode(t *testing.T) {
	var binds []string
	for rank := range 9 {
		binds = append(binds, environment{
			"SLURM_PROCID": fmt.Sprint(rank), "SLURM_STEP_NUM_TASKS": "9", "SLURM_NTASKS": "64",
			"SLURM_STEP_NODELIST": "n[1-4]", "SLURM_STEP_TASKS_PER_NODE": "3(x2),2,1", "RONDO_BIND": ":1",
		}.resolve(t).Bind)
	}
	printsAs(t, "[:1 :2 :3 :1 :2 :3 :1 :2 :1]", binds)
}

func TestClusterTorchrunAvoidsMasterPort(t *testing.T) {
	taken := map[string]bool{":29500": true, ":29501": true}
	for _, port := range []string{"29500", "29501"} {
		env := environment{"RANK": "0", "WORLD_SIZE": "2", "MASTER_ADDR": "head", "MASTER_PORT": port}
		first := env.resolve(t)
		env["RANK"] = "1"
		second := env.resolve(t)
		printsAs(t, "1 2 [head"+first.Bind+"] "+first.Job, second.Rank, second.Workers, second.Join, second.Job)
		if taken[first.Bind] || second.Bind != "" {
			t.Errorf("with MASTER_PORT=%s the workers bind %q and %q", port, first.Bind, second.Bind)
		}
		taken[first.Bind] = true
	}
}

func TestClusterMpirun(t *testing.T) {
	env := environment{"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "4", "OMPI_COMM_WORLD_LOCAL_SIZE": "4", "PMIX_NAMESPACE": "1"}
	c := env.resolve(t)
	printsAs(t, "0 4 [127.0.0.1"+c.Bind+"]", c.Rank, c.Workers, c.Join)
	env["PMIX_NAMESPACE"] = "2"
	if other := env.resolve(t); other.Bind == c.Bind || other.Job == c.Job {
		t.Errorf("two jobs on one host collide: %+v and %+v", c, other)
	}
	env["OMPI_COMM_WORLD_LOCAL_SIZE"] = "2"
	env.refused(t, "RONDO_JOIN")
	env["RONDO_JOIN"] = "head:7000"
	c = env.resolve(t)
	printsAs(t, "[head:7000] :7000", c.Join, c.Bind)
}

func TestClusterKubernetes(t *testing.T) {
	env := environment{"JOB_COMPLETION_INDEX": "0", "HOSTNAME": "my-job-0"}
	env.refused(t, "RONDO_WORKERS")
	env["RONDO_WORKERS"] = "2"
	c := env.resolve(t)
	printsAs(t, "0 2 [my-job-0.my-job:7946 my-job-1.my-job:7946] :7946", c.Rank, c.Workers, c.Join, c.Bind)

	// The replacement of pod 0 must find the others, at whatever address it has.
	env["RONDO_JOIN"] = "my-job-0.svc:9000"
	c = env.resolve(t)
	printsAs(t, "[my-job-0.svc:9000 my-job-1.svc:9000] :9000", c.Join, c.Bind+c.Advertise)
}
