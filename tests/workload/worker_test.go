package workload

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

// order is a line that the driver writes to a worker.
type order string

const (
	// orderReport has the worker print its members after its next Sync.
	orderReport order = "report"
	// orderReset has it break all its connections.
	orderReset order = "reset"
	// orderEvict, followed by IDs, has it evict those.
	orderEvict order = "evict"

	// After one of these, each replica picks a call that it never makes. It lets
	// the others wait for a while, and then ends as it was told.
	orderReturn order = "return"
	orderFail   order = "fail"
	orderDie    order = "die"
	orderHang   order = "hang"
)

var (
	errToldToReturn = errors.New("told to return")
	errToldToFail   = errors.New("told to fail")
)

// worker is what the replicas of a process share.
type worker struct {
	seed    uint64
	longest int
	dir     string

	world atomic.Pointer[rondo.Group] // that of any of its replicas
	asked atomic.Bool
	last  atomic.Pointer[order] // how to end, once it has been told
}

// replicasVariable is no flag, since the workers of a job share their arguments.
const replicasVariable = "WORKLOAD_REPLICAS"

var workerProgram = procs.Register("workload", func(args []string) error {
	w := &worker{}
	flags := flag.NewFlagSet("workload", flag.ExitOnError)
	flags.Uint64Var(&w.seed, "seed", 0, "the seed of the script")
	flags.IntVar(&w.longest, "longest", 1, "the most records in a call")
	flags.StringVar(&w.dir, "journals", "", "the directory of the journals")
	_ = flags.Parse(args) // It exits on error.
	replicas, err := strconv.Atoi(os.Getenv(replicasVariable))
	if err != nil {
		return err
	}
	go w.listen()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	return rondo.Run(ctx, w.runReplica, rondo.WithReplicas(replicas), rondo.WithLeaveOnCancel())
})

// withdrew reports whether a call has ended because its worker left on cancel.
func withdrew(err error) bool {
	return errors.Is(err, rondo.ErrClosed) && errors.Is(err, context.Canceled)
}

// abort ends a worker that has seen a promise broken. Its status is one that
// the driver never expects.
func abort(err error) {
	fmt.Println("broken promise:", err)
	os.Exit(3)
}

func (w *worker) runReplica(ctx context.Context, world *rondo.Group) error {
	fmt.Println("started")
	// Calls get a context that outlives an eviction, so that they tell of it themselves.
	r := &replica{worker: w, ctx: context.WithoutCancel(ctx), life: ctx}
	w.world.Store(world)
	r.groups[0] = group{world, "world"}
	err := r.run()
	switch {
	case errors.Is(err, errToldToReturn):
		r.journal.write(entry{Leaves: true})
		return nil
	case withdrew(err):
		r.journal.write(entry{Withdrew: &callKey{}})
	case errors.Is(err, errToldToFail), errors.Is(err, rondo.ErrEvicted), errors.Is(err, rondo.ErrNoQuorum):
	default:
		abort(err)
	}
	return err
}

func (w *worker) listen() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		words := strings.Fields(lines.Text())
		switch o := order(words[0]); o {
		case orderEvict:
			w.evict(words[1:])
		case orderReport:
			w.asked.Store(true)
		case orderReset:
			fmt.Println("reset", resetConnections(), "connections")
		default:
			w.last.Store(&o)
		}
	}
}

func (w *worker) evict(numbers []string) {
	var ids []rondo.ID
	for _, number := range numbers {
		id, _ := strconv.Atoi(number)
		ids = append(ids, rondo.ID(id))
	}
	if err := w.world.Load().Evict(context.Background(), ids...); err != nil {
		abort(err)
	}
	fmt.Println("evicted", ids)
}

// obey ends the replica in place of a call, if the worker was told to end. It
// prefers the calls in which a member's absence is the easiest to overlook.
func (r *replica) obey(c *call) error {
	last := r.last.Load()
	if last == nil || r.parallel && *last != orderDie || !c.awaited() && c.choice("obey")%30 != 0 {
		return nil
	}
	time.Sleep(4 * c.delay())
	switch *last {
	case orderReturn:
		return errToldToReturn
	case orderFail:
		return errToldToFail
	case orderHang:
		<-r.life.Done()
		return context.Cause(r.life)
	}
	_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	select {}
}

// resetConnections shuts down each connected socket that this process has
// opened, and returns how many there were. Their descriptors stay open, so both
// ends find out only by using them.
func resetConnections() (count int) {
	files, err := os.ReadDir("/dev/fd")
	if err != nil {
		abort(err)
	}
	for _, file := range files {
		fd, _ := strconv.Atoi(file.Name())
		// Go marks all that it opens, so a descriptor with no mark is the parent's too.
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC == 0 {
			continue
		}
		if _, err := unix.Getpeername(fd); err == nil && unix.Shutdown(fd, unix.SHUT_RDWR) == nil {
			count++
		}
	}
	return count
}
