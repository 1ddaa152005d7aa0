package cluster_test

import (
	"fmt"
	"log"

	"github.com/rondo-go/rondo/cluster"
)

// A program passes os.Getenv.
func ExampleResolve() {
	variables := map[string]string{
		"TF_CONFIG": `{"cluster": {"chief": ["a:2222"], "worker": ["b:2222"]}, "task": {"type": "worker", "index": 0}}`,
	}
	c, err := cluster.Resolve(func(name string) string { return variables[name] })
	if err != nil {
		log.Fatal(err)
	}
	devices, err := c.LocalDevices(2)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(c.Task, "has rank", c.Rank, "of", c.Workers)
	fmt.Println(c.Leader(), "leads")
	fmt.Println(devices[1])
	// Output:
	// /job:worker/replica:0/task:0 has rank 1 of 2
	// /job:chief/replica:0/task:0 leads
	// /job:worker/replica:0/task:0/device:CPU:1
}

func ExampleParseDevice() {
	d, err := cluster.ParseDevice("/task:1/gpu:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(d)
	fmt.Println(d.CheckPlacement())
	// Output:
	// /task:1/device:GPU:0
	// cannot place work on /task:1/device:GPU:0: Rondo's devices are CPUs, so name a CPU
}

// This starts no job. To start one, give the resolver to a strategy's Launcher.
func ExampleSpec_Resolver() {
	spec := cluster.Spec{"chief": {"a:2222"}, "worker": {"b:2222", "c:2222"}}
	resolver, err := spec.Resolver("worker", 1)
	if err != nil {
		log.Fatal(err)
	}
	c, err := cluster.Resolve(resolver)
	if err != nil {
		log.Fatal(err)
	}
	replicas, err := c.GlobalDevices(2)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("worker", c.Rank, "of", c.Workers, "with", len(replicas), "replicas in sync")
	// Output: worker 2 of 3 with 6 replicas in sync
}
