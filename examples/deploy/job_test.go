package deploy

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/rondo-go/rondo/cluster"
)

const secret = "the Secret's value"

// decode is as strict as the API server: it refuses a field that is unknown,
// repeated, in the wrong case or of the wrong type.
func decode[T batchv1.Job | corev1.Service](document string) (object T, err error) {
	data, err := yaml.YAMLToJSONStrict([]byte(document))
	if err != nil {
		return object, err
	}
	faults, err := json.UnmarshalStrict(data, &object)
	if len(faults) > 0 {
		err = faults[0]
	}
	return object, err
}

func documents(t *testing.T) (service, job string) {
	t.Helper()
	data, err := os.ReadFile("job.yaml")
	if err != nil {
		t.Fatal(err)
	}
	all := strings.Split(string(data), "\n---\n")
	if len(all) != 2 {
		t.Fatalf("job.yaml has %d documents, want a Service and a Job", len(all))
	}
	return all[0], all[1]
}

func manifest(t *testing.T) (corev1.Service, batchv1.Job) {
	t.Helper()
	serviceText, jobText := documents(t)
	service, err := decode[corev1.Service](serviceText)
	if err != nil || service.GroupVersionKind() != corev1.SchemeGroupVersion.WithKind("Service") {
		t.Fatalf("the first document is no Service: %v", err)
	}
	job, err := decode[batchv1.Job](jobText)
	if err != nil || job.GroupVersionKind() != batchv1.SchemeGroupVersion.WithKind("Job") {
		t.Fatalf("the second document is no Job: %v", err)
	}
	return service, job
}

func TestDecodingIsStrict(t *testing.T) {
	_, job := documents(t)
	for _, slip := range [][2]string{
		{"subdomain:", "subDomain:"},
		{"parallelism:", "paralelism:"},
		{"parallelism:", "completions:"},
		{`value: "4"`, "value: 4"},
	} {
		if _, err := decode[batchv1.Job](strings.Replace(job, slip[0], slip[1], 1)); err == nil {
			t.Errorf("%q passed for %q", slip[1], slip[0])
		}
	}
}

func is[T comparable](field *T, want T) bool { return field != nil && *field == want }

func TestManifest(t *testing.T) {
	service, job := manifest(t)
	pod := job.Spec.Template.Spec
	for promise, kept := range map[string]bool{
		"the Service is headless":        service.Spec.ClusterIP == corev1.ClusterIPNone,
		"pods have names before ready":   service.Spec.PublishNotReadyAddresses,
		"the Service selects the pods":   len(service.Spec.Selector) == 1 && service.Spec.Selector[batchv1.JobNameLabel] == job.Name,
		"the pods are in its domain":     pod.Subdomain == service.Name,
		"the Job is indexed":             is(job.Spec.CompletionMode, batchv1.IndexedCompletion),
		"all founders run at once":       job.Spec.Completions != nil && is(job.Spec.Parallelism, *job.Spec.Completions),
		"failures count by index":        job.Spec.BackoffLimitPerIndex != nil && pod.RestartPolicy == corev1.RestartPolicyNever,
		"no failure ends the other pods": job.Spec.BackoffLimit == nil && job.Spec.MaxFailedIndexes == nil,
		"a preempted pod is replaced":    slices.Contains(pod.Containers[0].Args, "--term-status"),
		"preemption is no failure":       job.Spec.PodFailurePolicy != nil && job.Spec.PodFailurePolicy.Rules[0].Action == batchv1.PodFailurePolicyActionIgnore,
		"pods have the default Grace":    is(pod.TerminationGracePeriodSeconds, 30),
		"only a majority goes on":        podEnvironment(job, 0)("RONDO_MAJORITY") == "true",
	} {
		if !kept {
			t.Errorf("it is not so that %s", promise)
		}
	}
}

// podEnvironment is what the Job controller, the kubelet and the runtime give a pod.
func podEnvironment(job batchv1.Job, index int) func(string) string {
	env := map[string]string{"JOB_COMPLETION_INDEX": strconv.Itoa(index), "HOSTNAME": fmt.Sprintf("%s-%d", job.Name, index)}
	for _, v := range job.Spec.Template.Spec.Containers[0].Env {
		env[v.Name] = v.Value
		if v.ValueFrom != nil && v.ValueFrom.SecretKeyRef != nil {
			env[v.Name] = secret + "\n"
		}
	}
	return func(name string) string { return env[name] }
}

func TestPodsResolveIntoOneJob(t *testing.T) {
	service, job := manifest(t)
	workers, port := int(*job.Spec.Completions), service.Spec.Ports[0].Port
	var peers []string
	for index := range workers {
		peers = append(peers, fmt.Sprintf("%s-%d.%s:%d", job.Name, index, service.Name, port))
	}
	for index := range workers {
		c, err := cluster.Resolve(podEnvironment(job, index))
		if err != nil {
			t.Fatal(err)
		}
		if c.Rank != index || c.Workers != workers || c.Job != job.Name || c.Secret != secret || !slices.Equal(c.Join, peers) {
			t.Errorf("pod %d resolves to %+v, want that rank among %v", index, c, peers)
		}
		// A replacement for any pod must find the others where it looks for them.
		if want := fmt.Sprintf(":%d", port); c.Bind != want {
			t.Errorf("pod %d listens on %q, want %q", index, c.Bind, want)
		}
	}
}
