package processes_test

import (
	"context"
	"fmt"
	"os"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/tests/internal/reference"
)

// backlogWorker has rank 1 stand in an op until the test lets it go. Meanwhile
// rank 0 sends it more than its socket takes.
var backlogWorker = procs.Register("backlog", func([]string) error {
	return rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		if _, err := rondo.Barrier(ctx, g); err != nil { // This opens the lane.
			return err
		}
		pause := sync.OnceFunc(func() {
			fmt.Println("paused")
			_, _ = fmt.Scanln()
		})
		first := g.ID() == 0
		op := rondo.NewOp("slow", 1, func(_, _, _ []byte) {
			if !first {
				pause()
			}
		})
		x := make([]byte, 8)
		slow := rondo.StartAllReduce(ctx, g, x, x, op)
		if first {
			pause()
			large := make([]byte, 1<<20)
			for tag := range 64 {
				rondo.StartSend(ctx, g, large, 1, tag)
			}
			return syscall.Kill(os.Getpid(), syscall.SIGKILL)
		}
		if _, err := slow.Wait(); err != nil {
			return err
		}
		return reference.StillWorks(ctx, g, 1)
	})
})

// The end of a TCP stream waits behind its data, which a busy loop does not read.
func TestProcessKilledWithUnsentDataIsProvenDeadByABusySurvivor(t *testing.T) {
	t.Parallel()
	const timeout = 5 * time.Second
	j := procs.StartJob(t, 2, backlogWorker, "RONDO_TRANSPORT=tcp", fmt.Sprint("RONDO_FAILURE_TIMEOUT=", timeout))
	victim := j.Workers[0]
	survivor := j.Workers[1]
	survivor.Await("^paused$")
	victim.Send("")
	victim.Wait()
	time.Sleep(timeout * 3 / 4) // The op outlasts the lease, which only proof of the death renews.
	survivor.Send("")
	survivor.Succeeds()
}
