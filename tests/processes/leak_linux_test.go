package processes_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/tests/internal/scale"
	"github.com/rondo-go/rondo/tests/internal/tally"
)

// holdings counts a process's descriptors, and its mappings that others can share.
func holdings(t *testing.T, pid int) (descriptors, segments int) {
	files, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	maps, mapsErr := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	if err := errors.Join(err, mapsErr); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(maps)) {
		if strings.Contains(line, " rw-s ") {
			if segments++; !strings.Contains(line, "/memfd:") {
				t.Fatalf("shared memory has a name, which could outlive the job: %s", line)
			}
		}
	}
	return len(files), segments
}

func TestProcessKeepsNothingOfReplacedWorkers(t *testing.T) {
	// A worker of a job of three has up to 4 remoting connections and a lane for
	// each peer. Each replacement that left a descriptor would add one.
	const slack = 4
	replacements := 6
	if *scale.Long {
		replacements = 100
	}
	for _, transport := range jobs.Transports() {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			job := procs.StartJob(t, 3, gentle, "RONDO_TRANSPORT="+transport)
			members := tally.Admitted(job.Workers...)
			tally.GoOn(t, members)
			before, _ := holdings(t, members[0].Pid)
			for range replacements {
				members[2].Kill()
				tally.GoOn(t, members[:2], members[2])
				members[2] = tally.Admitted(job.StartJoiner("RONDO_JOIN=" + job.Addresses[0]))[0]
			}
			wantSegments := map[string]int{"shm": 2}[transport]
			for deadline := time.Now().Add(time.Minute); ; {
				tally.GoOn(t, members)
				after, segments := holdings(t, members[0].Pid)
				if after <= before+slack && segments == wantSegments {
					t.Logf("%d descriptors before and %d after", before, after)
					break
				}
				if time.Now().After(deadline) {
					t.Fatalf("%d descriptors grew to %d, with %d segments for 2 peers", before, after, segments)
				}
			}
			tally.Finish(t, members)
		})
	}
}
