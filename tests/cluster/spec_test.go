package cluster_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rondo-go/rondo/cluster"
)

func TestClusterResolverFromASpec(t *testing.T) {
	t.Setenv("TF_CONFIG", "not JSON")
	t.Setenv("DTENSOR_JOBS", "other:1")
	t.Setenv("RONDO_SECRET", "from the process")
	spec := cluster.Spec{"chief": {"a:1"}, "worker": {"b:2", "c:3"}, "ps": {"d:4"}}
	for _, c := range []struct {
		spec  cluster.Spec
		job   string
		index int
		want  string
	}{
		{spec, "chief", 0, "0 /job:chief/replica:0/task:0 [a:1 b:2 c:3] 6"},
		{spec, "worker", 1, "2 /job:worker/replica:0/task:1 [a:1 b:2 c:3] 6"},
		{spec, " Worker", 0, "1 /job:worker/replica:0/task:0 [a:1 b:2 c:3] 6"},
		{nil, "", 0, "0 /job:localhost/replica:0/task:0 [] 2"},
	} {
		resolver, err := c.spec.Resolver(c.job, c.index)
		if err != nil {
			t.Fatal(err)
		}
		config, err := cluster.Resolve(resolver)
		if err != nil {
			t.Fatal(err)
		}
		replicas, err := config.GlobalDevices(2)
		printsAs(t, c.want+" from the process <nil>", config.Rank, config.Task, config.Join, len(replicas), config.Secret, err)
	}
}

func TestClusterResolverRefusesATaskThatCannotRun(t *testing.T) {
	spec := cluster.Spec{"worker": {"a:1", "b:2"}, "ps": {"d:4"}}
	for want, err := range map[string]error{
		"only tasks 0 to 1": errOf(spec.Resolver("worker", 2)),
		"-1":                errOf(spec.Resolver("worker", -1)),
		"no such job":       errOf(spec.Resolver("chief", 0)),
		"takes no part":     errOf(spec.Resolver("ps", 0)),
		"listed twice":      errOf(cluster.Spec{"worker": {"a:1", "a:1"}}.Resolver("worker", 0)),
	} {
		if text := fmt.Sprint(err); !strings.Contains(text, want) || strings.Contains(text, "TF_CONFIG") {
			t.Errorf("got %v, want an error that says %q and blames no variable", err, want)
		}
	}
}

func errOf[T any](_ T, err error) error { return err }

func TestClusterDTensorJobsAlone(t *testing.T) {
	for _, want := range [][]string{
		nil,
		{"/bns/localhost/0", "/bns/localhost/1", "/bns/localhost/10"},
		{"/bns/localhost/0:8888", "/bns/localhost/1:8888"},
		{"localhost:16", "localhost:15"},
	} {
		got, err := cluster.DTensorJobs(environment{"DTENSOR_JOBS": strings.Join(want, ",")}.get)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
	_, err := cluster.DTensorJobs(environment{"DTENSOR_JOBS": "/bns/localhost/100,/bns/localhost/99"}.get)
	if !strings.HasPrefix(fmt.Sprint(err), "DTENSOR_JOBS") {
		t.Errorf("names out of order: got %v", err)
	}
}

func TestClusterDeviceJob(t *testing.T) {
	named := environment{"RONDO_DEVICE_JOB": ` "a" `}
	founder := named.with(environment{"RONDO_RANK": "1", "RONDO_WORKERS": "2", "RONDO_JOIN": "h:1"}).resolve(t)
	printsAs(t, "/job:a/replica:0/task:1 /job:a/replica:0/task:0", founder.Task, founder.Leader())
	printsAs(t, "/job:a/replica:0/task:0", named.resolve(t).Task)
	printsAs(t, "/job:a/replica:0", named.with(environment{"RONDO_JOIN": "h:1"}).resolve(t).Task)
	printsAs(t, "/job:chief/replica:0/task:0", named.with(tfConfig("chief", 0)).resolve(t).Task)
	environment{"RONDO_DEVICE_JOB": "a/b"}.refused(t, "RONDO_DEVICE_JOB")
}
