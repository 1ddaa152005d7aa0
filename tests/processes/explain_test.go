package processes_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/tests/internal/tally"
)

// serve calls handle for each connection to a new address on loopback, until the test ends.
func serve(t *testing.T, handle func(net.Conn)) string {
	listener, err := net.Listen("tcp", procs.Address(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

func TestAFailedStartSaysWhatItTried(t *testing.T) {
	t.Parallel()
	own := procs.Address(t)
	closed := procs.Address(t)
	mute := serve(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	worker := procs.Start(t, tally.Roll, "DTENSOR_CLIENT_ID=0", "DTENSOR_JOBS="+strings.Join([]string{own, closed, mute}, ","), "RONDO_FAILURE_TIMEOUT=200ms")
	worker.Await("waiting for founders.*listens on " + own + ".*from DTENSOR_JOBS.*" + closed + ` \(connection refused\), ` + mute + ` \(timed out\)`)

	worker = procs.Start(t, tally.Roll, "DTENSOR_CLIENT_ID=1", "DTENSOR_JOBS="+closed+","+procs.Address(t), "RONDO_START_TIMEOUT=1s")
	worker.Fails("founders [0] of 2 are missing", "listens on 127.0.0.1:", "from DTENSOR_JOBS", closed+" (connection refused)")
	if strings.Contains(worker.Output(), "RONDO_JOIN") {
		t.Error("it names a variable that was never set")
	}
}

func TestWorkersWithTooFewFilesSaySo(t *testing.T) {
	t.Parallel()
	limited := procs.Command{"sh", "-c", `ulimit -n 24 && exec "$@"`, "sh"}.With(tally.Roll...)
	job := procs.StartJob(t, 8, limited, "RONDO_START_TIMEOUT=2s", "RONDO_FAILURE_TIMEOUT=1s")
	for _, w := range job.Workers {
		w.Fails("too many open files", "the limit is 24", "needs up to 88 open files", "ulimit -n")
		if output := w.Output(); strings.Contains(output, "founders []") || strings.Contains(output, "may be overloaded") {
			t.Errorf("a worker blames the wrong thing:\n%s", output)
		}
	}
}

func TestTheFilesThatTheErrorAsksForAreEnough(t *testing.T) {
	t.Parallel()
	limited := procs.Command{"sh", "-c", `ulimit -n 88 && exec "$@"`, "sh"}.With(tally.Roll...)
	tally.FormOneJob(t, 8, procs.StartJob(t, 8, limited).Workers...)
}

// failingReplacement has rank 1 die, and its replacement fail once it has found the job. The others wait until the server
// at the address in its argument hangs up, and never call Sync.
var failingReplacement = procs.Register("process-failing-replacement", func(args []string) error {
	return rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		rank := os.Getenv("RONDO_RANK")
		if rank == "" {
			return errors.New("no data")
		}
		if _, err := rondo.Barrier(ctx, g); err != nil {
			return err
		}
		if rank == "1" {
			return syscall.Kill(os.Getpid(), syscall.SIGKILL)
		}
		conn, err := net.Dial("tcp", args[0])
		if err == nil {
			_, err = io.Copy(io.Discard, conn)
		}
		return err
	})
})

func TestAReplacementThatFailsBeforeItsFirstSyncDoesNotCount(t *testing.T) {
	t.Parallel()
	released, release := context.WithCancel(t.Context())
	defer release()
	gate := serve(t, func(net.Conn) { <-released.Done() })
	run := procs.Start(t, procs.Build(t, "cmd/rondo").With("run", "-n", "2", "--restart", "1", "--").With(failingReplacement...).With(gate))
	run.Await("worker 2 exited with status 1")
	release()
	if output := run.Succeeds(); !strings.Contains(output, "before it had joined") {
		t.Errorf("the launcher said:\n%s", output)
	}
}

// A relay accepts for a worker that is dead, so nothing proves the death, and half of a job cannot go on without its first worker.
func TestACrashBehindARelayCountsAsSilence(t *testing.T) {
	t.Parallel()
	job := procs.NewJob(t, 2, gentle, "RONDO_FAILURE_TIMEOUT=2s")
	relay := serve(t, func(conn net.Conn) {
		target, err := net.Dial("tcp", job.Addresses[0])
		if err != nil {
			return
		}
		defer target.Close()
		go func() {
			_, _ = io.Copy(target, conn)
			target.Close()
		}()
		_, _ = io.Copy(conn, target)
	})
	members := tally.Admitted(job.StartFounder(0, fmt.Sprint("RONDO_ADVERTISE=", relay)), job.StartFounder(1))
	tally.GoOn(t, members)
	members[0].Kill()
	members[1].Fails("no quorum")
}
