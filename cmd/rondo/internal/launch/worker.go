package launch

import (
	"fmt"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/rondo-go/rondo/internal/child"
)

// A worker is one child process. The job's goroutine owns the fields below
// the blank line, and alone signals and closes the group.
type worker struct {
	number         int
	rank           int // PyTorch's: a replacement has that of the worker that it replaces.
	founder        bool
	port           child.Port
	cmd            *exec.Cmd
	group          child.Group
	stdout, stderr pipe
	bell           doorbell

	placed     bool // It has a place in the job.
	dismissed  bool // The launcher ended it, because it was waiting in vain.
	terminated bool // The launcher has sent it SIGTERM on purpose.
}

// member reports whether the job depends on w, and w's exit counts.
func (w *worker) member() bool { return w.founder || w.placed }

func (w *worker) start(cmd *exec.Cmd, bellPath string) (err error) {
	defer func() {
		if err != nil {
			w.closeFiles()
		}
	}()
	if w.bell, err = newDoorbell(bellPath); err != nil {
		return err
	}
	if w.stdout, err = newPipe(); err != nil {
		return err
	}
	if w.stderr, err = newPipe(); err != nil {
		return err
	}
	cmd.Env = append(cmd.Env, "RONDO_BIND="+w.port.Addr.String(), "RONDO_NOTIFY="+bellPath)
	cmd.Stdout, cmd.Stderr = w.stdout.w, w.stderr.w
	w.cmd = cmd
	w.group, err = child.StartGroup(cmd)
	return err
}

// watch sends w on placed if it gets a place, and then on exited, once all its
// output has been copied.
func (w *worker) watch(out *console, placed, exited chan<- *worker) {
	var readers sync.WaitGroup
	readers.Go(func() { out.copyLines(out.stdout, w.stdout.reader(), w.number) })
	readers.Go(func() { out.copyLines(out.stderr, w.stderr.reader(), w.number) })
	readers.Go(func() {
		if w.bell.wait() {
			placed <- w
		}
	})
	_ = w.cmd.Wait() // The status is in ProcessState.
	w.stdout.finish()
	w.stderr.finish()
	w.bell.finish()
	readers.Wait()
	w.closeFiles()
	exited <- w
}

func (w *worker) closeFiles() {
	w.stdout.close()
	w.stderr.close()
	if w.bell.UnixListener != nil {
		w.bell.Close()
	}
}

// status is -1 if a signal ended the worker. Like fate, it is for after the exit.
func (w *worker) status() int { return w.cmd.ProcessState.ExitCode() }

// died reports whether a signal ended the worker. After a SIGTERM on purpose, so does the status that a shell gives to that.
func (w *worker) died() bool {
	return w.status() < 0 || w.terminated && w.status() == 128+int(syscall.SIGTERM)
}

func (w *worker) fate() string {
	if status, ok := w.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return fmt.Sprintf("worker %d died of %s", w.number, unix.SignalName(status.Signal()))
	}
	return fmt.Sprintf("worker %d exited with status %d", w.number, w.status())
}
