package procs

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rondo-go/rondo/internal/child"
)

const (
	// patience is how long a wait may take before it counts as a hang.
	patience = 3 * time.Minute
	// excerpt is how much of each end of a long output is logged.
	excerpt = 24 << 10
)

// A Process is a running command. Its standard output and error are read as one
// list of lines. Methods that wait fail the test, so call them on its goroutine.
type Process struct {
	// Address is the host:port of a worker that a [Job] started.
	Address string
	Pid     int

	t     testing.TB
	name  string
	group child.Group
	stdin io.Writer

	mu      sync.Mutex
	lines   []string
	next    int // The first line that Await has not passed.
	ended   bool
	status  int
	changed chan struct{} // Closed and replaced when any of the above changes.
}

// Start runs a command, with NAME=value settings in place of any variable of
// this process that describes a job. When the test ends, the process and its
// descendants are killed; a data race or a crash of the Go runtime in it fails
// the test; and if the test has failed, its output is logged.
func Start(t testing.TB, command Command, env ...string) *Process {
	t.Helper()
	output, outputEnd, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer outputEnd.Close()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = slices.Concat(slices.DeleteFunc(os.Environ(), describesJob.MatchString), []string{"GORACE=atexit_sleep_ms=0"}, env)
	cmd.Stdout, cmd.Stderr = outputEnd, outputEnd
	p := &Process{t: t, changed: make(chan struct{})}
	if p.stdin, err = cmd.StdinPipe(); err == nil {
		p.group, err = child.StartGroup(cmd)
	}
	if err != nil {
		output.Close()
		t.Fatal(err)
	}
	p.Pid = cmd.Process.Pid
	p.name = fmt.Sprintf("process %d %.200q", p.Pid, strings.Join(env, " "))
	go p.watch(cmd, output)
	t.Cleanup(p.finish)
	return p
}

var (
	describesJob = regexp.MustCompile(`^(RONDO_|DTENSOR_|SLURM_|OMPI_COMM_|PMIX?_|(TF_CONFIG|RANK|WORLD_SIZE|JOB_COMPLETION_INDEX)=)`)
	crash        = regexp.MustCompile(`(?m)^(WARNING: DATA RACE|panic: |fatal error: )`)
)

func (p *Process) watch(cmd *exec.Cmd, output *os.File) {
	defer output.Close()
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, 64<<20)
	for lines.Scan() {
		p.update(func() { p.lines = append(p.lines, lines.Text()) })
	}
	_ = cmd.Wait() // The status says it all.
	p.update(func() {
		p.group.Close()
		p.ended, p.status = true, cmd.ProcessState.ExitCode()
	})
}

func (p *Process) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	close(p.changed)
	p.changed = make(chan struct{})
}

// await calls done, with the lock held, until it returns true.
func (p *Process) await(what string, done func() bool) {
	p.t.Helper()
	timeout := time.After(patience)
	for {
		p.mu.Lock()
		ok, ended, changed := done(), p.ended, p.changed
		p.mu.Unlock()
		if ok {
			return
		}
		if ended {
			p.t.Fatalf("%s ended without %s", p.name, what)
		}
		select {
		case <-changed:
		case <-timeout:
			p.t.Errorf("%s went %v without %s", p.name, patience, what)
			p.Signal(syscall.SIGQUIT) // For its stacks.
			time.Sleep(time.Second)
			p.t.FailNow()
		}
	}
}

func (p *Process) finish() {
	p.Kill()
	output := p.Output()
	if crash.MatchString(output) && !p.t.Failed() {
		p.t.Errorf("%s crashed or raced", p.name)
	}
	if p.t.Failed() {
		if len(output) > 2*excerpt {
			output = output[:excerpt] + "\n[...]\n" + output[len(output)-excerpt:]
		}
		p.t.Logf("%s, status %d:\n%s", p.name, p.Wait(), output)
	}
}

// Await waits for a line that matches a regular expression, and returns the
// match and its groups. The next call starts after that line.
func (p *Process) Await(pattern string) (match []string) {
	p.t.Helper()
	re := regexp.MustCompile(pattern)
	p.await("printing "+pattern, func() bool {
		for ; match == nil && p.next < len(p.lines); p.next++ {
			match = re.FindStringSubmatch(p.lines[p.next])
		}
		return match != nil
	})
	return match
}

// Wait waits for the process to end, and returns its status: -1 after a signal.
func (p *Process) Wait() int {
	p.t.Helper()
	p.await("ending", func() bool { return p.ended })
	return p.status
}

// Succeeds waits for the process to end with status 0, and returns its output.
func (p *Process) Succeeds() string {
	p.t.Helper()
	if status := p.Wait(); status != 0 {
		p.t.Fatalf("%s ended with status %d", p.name, status)
	}
	return p.Output()
}

// Fails waits for the process to end with an error status, having printed each phrase.
func (p *Process) Fails(phrases ...string) {
	p.t.Helper()
	if status := p.Wait(); status <= 0 {
		p.t.Fatalf("%s ended with status %d, want an error", p.name, status)
	}
	for _, phrase := range phrases {
		if !strings.Contains(p.Output(), phrase) {
			p.t.Errorf("%s did not say %q", p.name, phrase)
		}
	}
}

// Lines returns what the process has printed so far.
func (p *Process) Lines() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clip(p.lines)
}

// Output is Lines as one string.
func (p *Process) Output() string { return strings.Join(p.Lines(), "\n") }

// Send writes a line to the process's standard input, if it is still there.
func (p *Process) Send(line string) { _, _ = fmt.Fprintln(p.stdin, line) }

// Signal signals the process and its descendants, if it is still there.
func (p *Process) Signal(sig syscall.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.ended {
		p.group.Signal(sig)
	}
}

// Kill is kill -9. It returns once the process has gone.
func (p *Process) Kill() {
	p.t.Helper()
	p.Signal(syscall.SIGKILL)
	p.Wait()
}

// Stop freezes the process, and not the guard that would end it if the test died.
func (p *Process) Stop() { _ = syscall.Kill(p.Pid, syscall.SIGSTOP) }

// Continue thaws the process.
func (p *Process) Continue() { p.Signal(syscall.SIGCONT) }
