package mesh

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/goleak"

	"github.com/rondo-go/rondo/messages"
)

// A process can have only one open node under the race detector, so the other
// workers of a test are children: this binary, run with childVariable set.
const childVariable = "RONDO_MESH_TEST_CHILD"

func TestMain(m *testing.M) {
	if encoded := os.Getenv(childVariable); encoded != "" {
		if err := runChild(encoded); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	goleak.VerifyTestMain(m)
}

// runChild prints its address and then its events, and echoes messages and
// lanes until its input ends.
func runChild(encoded string) error {
	var config Config
	if err := json.Unmarshal([]byte(encoded), &config); err != nil {
		return err
	}
	config.Logger = slog.New(slog.DiscardHandler)
	n, err := Listen(config)
	if err != nil {
		return err
	}
	defer n.Close()
	// Inline, so that a message that was delivered has been printed.
	props := actor.PropsFromFunc(func(c actor.Context) { echo(n, c) }, actor.WithDispatcher(actor.NewSynchronizedDispatcher(300)))
	if _, err := SpawnNamed(n.System().Root, props, "echo"); err != nil {
		return err
	}
	fmt.Println(n.Self().Address)
	n.Start(reporter{report: func(event string) { fmt.Println(event) }, lane: echoLane})
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

func echo(n Network, c actor.Context) {
	switch m := c.Message().(type) {
	case *messages.Chunk:
		c.Send(n.PID(m.Group, BulkPath, "inbox"), m)
	case *messages.Control:
		c.Send(n.PID(m.From, ControlPath, "inbox"), m)
	case *messages.Begun:
		fmt.Println("begun", m.Call)
	}
}

func echoLane(lane *LaneConn) {
	go func() {
		defer lane.Conn.Close()
		conn := secured(lane)
		_, _ = io.Copy(conn, struct{ io.Reader }{conn})
	}()
}

// child is a worker in another process.
type child struct {
	*journal
	self  *messages.Worker
	cmd   *exec.Cmd
	input io.Closer
	gone  chan struct{}
}

func startChild(t testing.TB, config Config) *child {
	t.Helper()
	c := launchChild(t, config)
	c.awaitAddress(t)
	return c
}

func launchChild(t testing.TB, config Config) *child {
	t.Helper()
	c := &child{journal: newJournal(), self: config.Self, cmd: exec.Command(os.Args[0]), gone: make(chan struct{})}
	c.cmd.Env = append(os.Environ(), childVariable+"="+string(must(json.Marshal(config))), "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	c.cmd.Stderr = os.Stderr
	c.input = must(c.cmd.StdinPipe())
	output := must(c.cmd.StdoutPipe())
	check(t, c.cmd.Start())
	go func() {
		defer close(c.gone)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			c.add(lines.Text())
		}
		_ = c.cmd.Wait()
	}()
	t.Cleanup(func() {
		c.kill()
		if c.cmd.ProcessState.ExitCode() > 0 {
			t.Errorf("worker %d: %v", c.self.Id, c.cmd.ProcessState)
		}
	})
	return c
}

func (c *child) awaitAddress(t testing.TB) {
	t.Helper()
	c.self.Address = c.await(t, "")
}

func (c *child) kill() {
	_ = c.cmd.Process.Kill()
	<-c.gone
}

// freeze returns once every thread of the child has stopped.
func (c *child) freeze(t testing.TB) {
	t.Helper()
	check(t, c.cmd.Process.Signal(syscall.SIGSTOP))
	_, err := syscall.Wait4(c.cmd.Process.Pid, nil, syscall.WUNTRACED, nil)
	check(t, err)
}

func (c *child) thaw(t testing.TB) {
	t.Helper()
	check(t, c.cmd.Process.Signal(syscall.SIGCONT))
}
