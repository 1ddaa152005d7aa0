package liveness

import (
	"strings"
	"testing"

	"github.com/rondo-go/rondo/tests/internal/procs"
)

// At the warning level the handler blocks on the news of the kill. At the debug level it blocks before the job has formed,
// on a record of proto.actor's.
func TestABlockedLoggerCostsNoWorker(t *testing.T) {
	for _, level := range []string{"warn", "debug"} {
		t.Run(level, func(t *testing.T) {
			t.Parallel()
			job := procs.NewJob(t, 5, worker)
			job.StartFounder(0, "BLOCKED_LOG="+level)
			for rank := 1; rank < 5; rank++ {
				job.StartFounder(rank)
			}
			rollCall(t, job.Workers...)
			job.Workers[4].Kill()
			survivors := job.Workers[:4]
			rollCall(t, survivors...)
			finish(survivors...)
			for _, w := range survivors[1:] {
				if n := strings.Count(w.Output(), "lost a replica"); n != 1 {
					t.Errorf("a survivor logged %d losses, want 1", n)
				}
			}
		})
	}
}
