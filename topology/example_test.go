package topology_test

import (
	"fmt"
	"log"

	"github.com/rondo-go/rondo/topology"
)

func Example() {
	spec := topology.Spec{Collective: topology.AllReduce, Ranks: 5}
	layout := topology.Layout{Host: []int{0, 0, 0, 0, 0}}
	spec.Algorithm = topology.Choose(spec, layout, 64<<20)

	schedules := make([]*topology.Schedule, spec.Ranks)
	for rank := range schedules {
		var err error
		if schedules[rank], err = topology.Build(spec, layout, rank); err != nil {
			log.Fatal(err)
		}
	}
	cost, err := topology.Check(spec, layout, schedules)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v: %+v\n", spec.Algorithm, cost)
	// Output: ring: {Steps:8 Busiest:1.6 Total:8}
}
