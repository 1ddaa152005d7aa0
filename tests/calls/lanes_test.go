package calls_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/mesh"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/tests/internal/reference"
)

// laneOpener makes its calls, and then stays in the job until it is killed.
var laneOpener = jobs.Program("lane opener", func(ctx context.Context, g *rondo.Group, _ []int) error {
	// On one host, a gather or a scatter of so few goes straight to the root.
	for _, collective := range []string{"AllGather", "AllToAll", "ReduceScatter"} {
		c := reference.Case{Collective: collective, Type: "int32", Op: rondo.Sum, Length: 5, Ragged: true}
		if err := c.Succeeds(ctx, g); err != nil {
			return err
		}
	}
	fmt.Println("called")
	<-ctx.Done()
	return ctx.Err()
})

func TestAWorkerOpensFewLanes(t *testing.T) {
	const workers, secret = 16, "the secret of this one test"
	job := procs.StartJob(t, workers, laneOpener, jobs.Patient, "RONDO_TRANSPORT=tcp", "RONDO_SECRET="+secret)
	for _, w := range job.Workers {
		w.Await("^called$")
	}
	for _, rank := range []int{0, 5, workers - 1} {
		// Those at a distance of 1, 2 and 4 either way, and of 8.
		if lanes := openLanes(t, mesh.Visitor{Secret: secret}, job.Addresses[rank]); lanes != 7 {
			t.Errorf("worker %d has %d lanes open, want 7", rank, lanes)
		}
	}
}

// openLanes asks as "rondo status" does. Only the worker that is asked lists its transports.
func openLanes(t *testing.T, visitor mesh.Visitor, address string) (lanes int) {
	_, status, err := visitor.Ask(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	for _, worker := range status.GetWorkers() {
		for _, transport := range worker.GetWork().GetTransports() {
			if transport == "tcp" {
				lanes++
			}
		}
	}
	return lanes
}
