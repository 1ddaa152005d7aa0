package launch

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/rondo-go/rondo/internal/child"
)

// grace is how long a worker that seems to wait in vain is left alone: time
// for news of its place to arrive, or for it to print an error of its own.
const grace = time.Second

// A job supervises the workers. One goroutine, the one in run, owns it.
type job struct {
	plan         Plan
	program, dir string
	name, secret string
	out          *console

	placed, exited chan *worker
	review         <-chan time.Time // Fires a grace after an exit.
	events         schedule

	ports     []child.Port // By worker number.
	master    child.Port   // PyTorch's MASTER_PORT.
	living    []*worker
	replaced  int       // How many workers have been replaced.
	absentee  *worker   // A founder that exited while none had a place; a failed one if any.
	started   bool      // Some founder has had a place, so the first view exists.
	formed    bool      // Every living founder has a place.
	finished  bool      // Some member has exited with status 0.
	stoppedAt time.Time // When a signal first asked the job to stop.
	result    outcome
}

func newJob(plan Plan, program, dir string, out *console) *job {
	return &job{
		plan: plan, program: program, dir: dir, out: out,
		name: "run-" + strings.ToLower(rand.Text()[:8]), secret: rand.Text(),
		placed: make(chan *worker), exited: make(chan *worker),
		events: newSchedule(plan.Events),
	}
}

func (j *job) run() outcome {
	signals := catchSignals()
	defer signal.Stop(signals)
	if err := j.startFounders(); err != nil {
		j.result.fail(1, err)
		j.dismissAll()
	}
	for len(j.living) > 0 {
		select {
		case w := <-j.placed:
			w.placed, j.started = true, true
			j.checkFormed()
		case w := <-j.exited:
			j.onExit(w)
			j.checkFormed()
		case <-j.review:
			j.onReview()
		case <-j.events.due:
			j.onEvent(j.events.next())
		case sig := <-signals:
			j.onSignal(sig.(syscall.Signal))
		}
	}
	return j.conclude()
}

func (j *job) checkFormed() {
	waiting := func(w *worker) bool { return w.founder && !w.placed }
	if j.formed || !j.started || len(j.living) == 0 || slices.ContainsFunc(j.living, waiting) {
		return
	}
	j.formed = true
	j.events.start()
	j.out.notef("the job has formed; to look inside: %s", j.statusCommand())
}

// statusCommand is a line for a shell. It names several workers, so that it
// still works after a death.
func (j *job) statusCommand() string {
	quoted := "'" + strings.ReplaceAll(j.secretPath(), "'", `'\''`) + "'"
	return fmt.Sprintf("RONDO_SECRET=$(cat %s) rondo status --join %s", quoted, addresses(j.living[:min(len(j.living), 3)]))
}

func (j *job) onExit(w *worker) {
	w.group.Close()
	j.living = slices.DeleteFunc(j.living, func(other *worker) bool { return other == w })
	if w.dismissed || j.stopping() {
		return
	}
	j.record(w)
	j.review = time.After(grace)
	if !j.started && (j.absentee == nil || j.absentee.status() == 0 && w.status() != 0) {
		j.absentee = w
	}
	if j.started && j.replaced < j.plan.Restarts && j.misses(w) {
		j.replaced++
		if err := j.replace(w); err != nil {
			j.out.notef("worker %d is not replaced: %v", w.number, err)
		}
	}
}

// misses reports whether a worker that has exited leaves a gap in a job that goes on.
func (j *job) misses(w *worker) bool {
	if w.terminated {
		return (w.died() || w.status() == 0) && j.goesOn()
	}
	return w.died() && j.hasMembers()
}

// goesOn reports whether the job has a member that has not been asked to leave.
func (j *job) goesOn() bool {
	return slices.ContainsFunc(j.living, func(w *worker) bool { return w.member() && !w.terminated })
}

// record counts an exit. A joiner that never had a place does not count:
// it may well fail merely because the job finished first.
func (j *job) record(w *worker) {
	switch {
	case !w.member():
		j.out.notef("%s before it had joined", w.fate())
	case w.status() == 0 && w.terminated && j.goesOn():
		j.out.notef("worker %d has left", w.number)
	case w.status() == 0:
		j.finished = true
	case w.died():
		j.out.notef("%s", w.fate())
	default:
		j.out.notef("%s", w.fate())
		j.result.fail(w.status(), fmt.Errorf("the job failed: %s", w.fate()))
	}
}

// onReview ends the workers that wait for something that cannot happen.
func (j *job) onReview() {
	switch {
	case j.stopping():
	case !j.hasMembers():
		j.out.notef("the job is over; ending the replacements that still wait to join")
		j.dismissAll()
	case j.started:
	case j.absentee.status() == 0 && !j.anyListening():
		// The command may not use Rondo at all. An open port would show that it does.
		j.review = time.After(grace)
	default:
		j.out.notef("%s before the job had formed; ending the others, who would wait for it", j.absentee.fate())
		j.result.fail(1, errors.New("the job never formed, because it needs every founder"))
		j.dismissAll()
	}
}

func (j *job) hasMembers() bool { return slices.ContainsFunc(j.living, (*worker).member) }

func (j *job) anyListening() bool {
	return slices.ContainsFunc(j.living, func(w *worker) bool { return w.port.Listening() })
}

func (j *job) dismissAll() {
	for _, w := range j.living {
		w.dismissed = true
		w.group.Signal(syscall.SIGKILL)
	}
}

func (j *job) conclude() outcome {
	if j.master.Closer != nil {
		j.master.Close()
	}
	for _, p := range j.ports {
		p.Close()
	}
	for _, e := range j.events.pending {
		j.out.notef("the job ended before %v was due", e)
	}
	if !j.finished {
		j.result.fail(1, errors.New("no worker finished"))
	}
	return j.result
}
