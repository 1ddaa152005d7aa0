package processes_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/tests/internal/tally"
)

// inTurn makes as many jobs as its first argument says. The rank in its second stays in the first job until it is sent a line.
var inTurn = procs.Register("process-in-turn", func(args []string) error {
	jobs, _ := strconv.Atoi(args[0])
	for job := range jobs {
		err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
			rank := g.Rank()
			bits := []int{1 << max(g.ID(), 0)} // A joiner has no ID yet.
			if _, err := rondo.AllReduce(ctx, g, bits, bits, rondo.Sum); err != nil {
				return err
			}
			fmt.Printf("job %d has %b\n", job, bits[0])
			if job == 0 && strconv.Itoa(rank) == args[1] {
				_, _ = fmt.Scanln()
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
})

// underMpirun describes a job as a launcher does that never starts a founder again.
func underMpirun(t *testing.T, size int) func(command procs.Command, rank int) *procs.Process {
	join := "RONDO_JOIN=" + procs.Address(t)
	for range size - 1 {
		join += "," + procs.Address(t)
	}
	return func(command procs.Command, rank int) *procs.Process {
		return procs.Start(t, command, join, "RONDO_FAILURE_TIMEOUT=1s",
			fmt.Sprint("OMPI_COMM_WORLD_RANK=", rank), fmt.Sprint("OMPI_COMM_WORLD_SIZE=", size))
	}
}

const heldBack = "WARN.*has yet to end"

func TestJobsInOneProcessEachForm(t *testing.T) {
	for _, slow := range []int{0, 2} {
		t.Run(fmt.Sprint("slow rank ", slow), func(t *testing.T) {
			t.Parallel()
			start := underMpirun(t, 3)
			program := inTurn.With("3", fmt.Sprint(slow))
			workers := []*procs.Process{start(program, 0), start(program, 1), start(program, 2)}
			workers[1].Await(heldBack)
			workers[slow].Send("")
			for _, w := range workers {
				w.Await("^job 1 has 111$")
				w.Await("^job 2 has 111$")
				w.Succeeds()
			}
		})
	}
}

func TestProgramsInOneLaunchEachForm(t *testing.T) {
	t.Parallel()
	start := underMpirun(t, 2)
	slow := start(inTurn.With("1", "0"), 0)
	start(inTurn.With("1", "0"), 1).Succeeds()
	fast := start(tally.Roll, 1)
	fast.Await(heldBack)
	slow.Send("")
	slow.Succeeds()
	tally.FormOneJob(t, 2, start(tally.Roll, 0), fast)
}

// visiting calls Sync until replica 3 has joined. The replica in its argument leaves after the first.
var visiting = procs.Register("process-visiting", func(args []string) error {
	return rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		for {
			if _, err := rondo.Sync(ctx, g, nil); err != nil || fmt.Sprint(g.ID()) == args[0] {
				return err
			}
			if members := g.Members(); members[len(members)-1] == 3 {
				fmt.Println("members", members)
				return nil
			}
		}
	}, rondo.WithMinReplicas(3))
})

// The others wait in Sync for it, which shows that their job goes on.
func TestAFounderThatLeftJoinsItsRunningJobAgain(t *testing.T) {
	t.Parallel()
	start := underMpirun(t, 3)
	program := visiting.With("1")
	workers := []*procs.Process{start(program, 0), start(program, 2)}
	start(program, 1).Succeeds()
	for _, w := range append(workers, start(program, 1)) {
		w.Await(`^members \[0 2 3\]$`)
		w.Succeeds()
	}
}

// The others make no call, so only the end of the wait lets it in. As a joiner it is then told to call Sync first.
func TestAFounderThatLeftFindsItsIdleJobAgain(t *testing.T) {
	t.Parallel()
	job := procs.NewJob(t, 2, inTurn.With("1", "0"), "RONDO_FAILURE_TIMEOUT=1s")
	idle := job.StartFounder(0)
	job.StartFounder(1).Succeeds()
	job.StartFounder(1).Fails("Sync")
	idle.Send("")
	idle.Succeeds()
}

// syncingOnce makes one Sync. The replica in its argument leaves before that, and other founders wait to be sent a line.
var syncingOnce = procs.Register("process-syncing-once", func(args []string) error {
	return rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		if g.ID() >= 0 {
			if _, err := rondo.Barrier(ctx, g); err != nil || fmt.Sprint(g.ID()) == args[0] {
				return err
			}
			_, _ = fmt.Scanln()
		}
		if _, err := rondo.Sync(ctx, g, nil); err != nil {
			return err
		}
		fmt.Println("members", g.Members())
		_, err := rondo.Barrier(ctx, g) // Nobody leaves before all have looked.
		return err
	})
})

func TestAFounderThatWasHeldBackJoinsAtTheVeryNextSync(t *testing.T) {
	t.Parallel()
	start := underMpirun(t, 3)
	program := syncingOnce.With("1")
	idle := []*procs.Process{start(program, 0), start(program, 2)}
	start(program, 1).Succeeds()
	again := start(program, 1)
	again.Await(heldBack)
	for _, w := range idle {
		w.Send("")
	}
	for _, w := range append(idle, again) {
		w.Await(`^members \[0 2 3\]$`)
		w.Succeeds()
	}
}

func TestSyncOutwaitsAFounderThatDiedWhileHeldBack(t *testing.T) {
	t.Parallel()
	start := underMpirun(t, 2)
	program := syncingOnce.With("1")
	idle := start(program, 0)
	start(program, 1).Succeeds()
	again := start(program, 1)
	again.Await(heldBack)
	again.Kill()
	idle.Send("")
	idle.Await(`^members \[0\]$`)
	idle.Succeeds()
}

// parent runs another Rondo program in rank 1, and waits for it.
var parent = procs.Register("process-parent", func([]string) error {
	return rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		if g.Rank() == 1 {
			child := exec.CommandContext(ctx, "sh", append([]string{"-c", `"$@"; echo child status $?`, "sh"}, gentle...)...)
			child.Stdout = os.Stdout
			child.Stderr = os.Stderr
			if err := child.Run(); err != nil {
				return err
			}
		}
		_, err := rondo.Barrier(ctx, g, rondo.RequireAll())
		return err
	})
})

func TestAChildDoesNotTakeItsParentsPlace(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shows a process its ancestors")
	}
	t.Parallel()
	join := "RONDO_JOIN=" + procs.Address(t)
	first := procs.Start(t, parent, join, "OMPI_COMM_WORLD_RANK=0", "OMPI_COMM_WORLD_SIZE=2")
	second := procs.Start(t, parent, join, "OMPI_COMM_WORLD_RANK=1", "OMPI_COMM_WORLD_SIZE=2")
	second.Await(fmt.Sprintf("^error: .*inherited rank 1 of 2 .* process %d,.*RONDO_WORKERS=1", second.Pid))
	second.Await("^child status 1$")
	second.Succeeds()
	first.Succeeds()
}
