package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestRunDescribesTheJob(t *testing.T) {
	t.Setenv("RONDO_SECRET", "outer")
	t.Setenv("RONDO_ADVERTISE", "127.0.0.1:1")
	s := startStandIns(t, "-n 2 --transport TCP --algorithm Ring", `bind show:RONDO_RANK show:RONDO_WORKERS show:RONDO_BIND
		show:RONDO_JOIN show:RONDO_JOB show:RONDO_SECRET show:RONDO_ADVERTISE show:RONDO_TRANSPORT show:RONDO_ALGORITHM place`)
	s.ends(0)
	value := func(rank int, name string) string {
		return s.await(s.stdout, fmt.Sprintf(`\[%d\] RONDO_%s=(.*)`, rank, name))
	}
	for rank := range 2 {
		for name, want := range map[string]string{
			"RANK": fmt.Sprint(rank), "WORKERS": "2", "JOIN": value(0, "BIND") + "," + value(1, "BIND"), "ADVERTISE": "",
			"JOB": value(0, "JOB"), "SECRET": value(0, "SECRET"), "TRANSPORT": "tcp", "ALGORITHM": "ring",
		} {
			if got := value(rank, name); got != want {
				t.Errorf("worker %d has RONDO_%s=%q, want %q", rank, name, got, want)
			}
		}
	}
	if secret := value(0, "SECRET"); len(secret) < 26 || strings.Contains(s.stderr.String(), secret) {
		t.Errorf("the secret %q is weak, or was printed:\n%s", secret, s.stderr)
	}
}

func TestRunPrintsAStatusCommandThatAShellReads(t *testing.T) {
	dir, err := os.MkdirTemp("", "it's $x") // Short enough for a socket's path.
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	t.Setenv("TMPDIR", dir)
	s := startStandIns(t, "-n 2", "show:RONDO_SECRET show:RONDO_JOIN place wait")
	line := s.await(s.stderr, "to look inside: (.*)\n")
	got, err := exec.Command("sh", "-c", `rondo() { printf %s "$RONDO_SECRET $*"; }; `+line).CombinedOutput()
	want := s.await(s.stdout, "SECRET=(.*)\n") + " status --join " + s.await(s.stdout, "JOIN=(.*)\n")
	if string(got) != want {
		t.Errorf("%s\ngave %q, %v; want %q", line, got, err, want)
	}
	s.signal(syscall.SIGUSR1)
	s.ends(0)
}

func TestRunReadsKillsAsTyped(t *testing.T) {
	t.Parallel()
	startRondo(t, "run", "-n", "2", "--kill", "0@1H, 1 @ 2 h,", "true").ends(0, "--kill 0@1h0m0s", "--kill 1@2h0m0s")
}

func TestRunExitStatus(t *testing.T) {
	for _, c := range []struct {
		name    string
		scripts []string
		status  int
		says    string
	}{
		{"all finish", []string{"place"}, 0, ""},
		{"one dies", []string{"place die", "place"}, 0, "worker 0 died of SIGKILL"},
		{"all die", []string{"place die"}, 1, "no worker finished"},
		{"one fails", []string{"place", "place exit:3", "place"}, 3, "worker 1 exited with status 3"},
		{"nobody uses Rondo", []string{""}, 0, ""},
		{"a founder fails early", []string{"exit:4", "bind wait"}, 4, "worker 0 exited with status 4 before the job had formed"},
		{"a founder dies early", []string{"die", "bind wait"}, 1, "worker 0 died of SIGKILL before the job had formed"},
		{"a founder leaves early", []string{"", "bind wait"}, 1, "worker 0 exited with status 0 before the job had formed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			startStandIns(t, "-n 3", c.scripts...).ends(c.status, c.says)
		})
	}
}

// The second job's end shows that the first's grace has passed.
func TestRunLetsASlowCommandThatNeverUsesRondoFinish(t *testing.T) {
	t.Parallel()
	slow := startStandIns(t, "-n 2", "say:done", "say:ready wait")
	slow.await(slow.stdout, `(?s)done.*ready|ready.*done`)
	startStandIns(t, "-n 2", "", "bind wait").ends(1)
	slow.signal(syscall.SIGUSR1)
	slow.ends(0)
}

func TestRunKeepsLinesWhole(t *testing.T) {
	t.Parallel()
	const length = 1 << 20
	for flags, prefix := range map[string]string{"-n 3": "[%[1]d] %[2]s\n", "-n 3 --no-prefix": "%[2]s\n"} {
		s := startStandIns(t, flags, fmt.Sprint("spew:", length))
		s.ends(0)
		var want []string
		for rank := range 3 {
			line := fmt.Sprintf(prefix, rank, strings.Repeat(fmt.Sprint(rank), length))
			want = append(want, line, line)
		}
		for _, stream := range []*transcript{s.stdout, s.stderr} {
			if got := slices.Sorted(strings.Lines(stream.String())); !slices.Equal(got, want) {
				t.Errorf("%s: got %d lines, %.20q; want %.20q", flags, len(got), got, want)
			}
		}
	}
}

func TestRunKillsOnlyOnceAllHaveAPlace(t *testing.T) {
	t.Parallel()
	late := newPost(t)
	s := startStandIns(t, "-n 3 --kill 0@0s --kill 1@1ms --kill 2@1h",
		"bind show:RONDO_BIND place say:placed wait", "place wait", "tether:"+late.String()+" place wait")
	address := s.await(s.stdout, `RONDO_BIND=(.*)\n(?:.*)placed`)
	gate := late.accept(1)[0]
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatalf("worker 0 was killed before the job had formed: %v", err)
	}
	conn.Close()
	gate.Close()
	s.await(s.stderr, "worker 0 died")
	s.await(s.stderr, "worker 1 died")
	if _, err := net.Dial("tcp", address); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("dialling a dead worker: %v, want a refusal", err)
	}
	s.signal(syscall.SIGUSR1)
	s.ends(0, "before --kill 2@1h0m0s was due")
}

func TestRunReplacesDeadWorkers(t *testing.T) {
	t.Setenv("RONDO_RANK", "7")
	t.Setenv("RONDO_WORKERS", "8")
	s := startStandIns(t, "-n 2 --restart 2 --kill 0@0s", "show:RONDO_BIND place wait", "show:RONDO_BIND place wait",
		"bind show:RONDO_RANK show:RONDO_WORKERS show:RONDO_JOIN show:RONDO_BIND place die")
	s.await(s.stderr, "worker 3 died")
	s.signal(syscall.SIGUSR1)
	s.ends(0, "worker 2 replaces worker 0", "worker 3 replaces worker 2")
	value := func(number int, name string) string {
		return s.await(s.stdout, fmt.Sprintf(`\[%d\] RONDO_%s=(.*)`, number, name))
	}
	got := []string{value(2, "RANK"), value(2, "WORKERS"), value(2, "JOIN")}
	if diff := cmp.Diff([]string{"", "", value(1, "BIND")}, got); diff != "" {
		t.Errorf("the replacement's rank, workers and peers (-want +got):\n%s", diff)
	}
	if value(2, "BIND") == value(0, "BIND") || strings.Contains(s.stderr.String(), "worker 4") {
		t.Errorf("a port was reused, or there were too many replacements:\n%s%s", s.stdout, s.stderr)
	}
}

func TestRunDoesNotCountAReplacementThatNeverJoined(t *testing.T) {
	t.Parallel()
	p := newPost(t)
	for script, says := range map[string]string{"tether:" + p.String(): "ending the replacements", "exit:5": "before it had joined"} {
		s := startStandIns(t, "-n 2 --restart 1 --kill 0@0s", "place wait", "place wait", "say:here "+script)
		s.await(s.stdout, "here")
		s.signal(syscall.SIGUSR1)
		s.ends(0, says)
	}
}

func TestRunForwardsSignals(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGQUIT} {
		s := startStandIns(t, "-n 2", fmt.Sprintf("catch:%d place wait", sig))
		s.await(s.stderr, "has formed")
		s.signal(sig)
		s.ends(128+int(sig), "stopped by")
		if got := strings.Count(s.stdout.String(), "got "+sig.String()); got != 2 {
			t.Errorf("%d workers got %v, want 2", got, sig)
		}
	}
}

func TestRunLeavesNoOrphans(t *testing.T) {
	for _, sig := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		p := newPost(t)
		s := startStandIns(t, "-n 2", fmt.Sprintf("child:%s tether:%[1]s", p))
		tethers := p.accept(4)
		s.signal(sig)
		awaitGone(t, tethers)
		s.ends(map[syscall.Signal]int{syscall.SIGKILL: -1, syscall.SIGTERM: 143}[sig])
	}
}

func TestRunEndsTheChildrenOfAWorkerThatFinished(t *testing.T) {
	t.Parallel()
	children, gate := newPost(t), newPost(t)
	s := startStandIns(t, "-n 1", fmt.Sprintf("show:RONDO_NOTIFY child:%s tether:%s", children, gate))
	tethers := children.accept(1)
	gate.accept(1)[0].Close()
	s.ends(0)
	awaitGone(t, tethers)
	if _, err := os.Stat(filepath.Dir(s.await(s.stdout, "RONDO_NOTIFY=(.*)"))); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the scratch directory remains: %v", err)
	}
}

func TestRunDoesNotWaitForADaemonThatHoldsItsPipe(t *testing.T) {
	t.Parallel()
	p := newPost(t)
	s := startStandIns(t, "-n 1", "daemon:"+p.String()+" say:last")
	p.accept(1)
	s.ends(0)
	if got := s.stdout.String(); got != "[0] last\n" {
		t.Errorf("stdout is %q", got)
	}
}

func TestRunBuildsAPackage(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]struct {
		status int
		says   string
	}{
		`package main; import "os"; func main() { println(os.Args[1]) }`: {0, "[1] -n\n"},
		`package main; func main() { oops() }`:                           {1, "undefined: oops"},
		`package library`:                                                {1, "no main packages"},
	} {
		dir := t.TempDir()
		for name, text := range map[string]string{"go.mod": "module example\n", "main.go": source} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		startRondo(t, "run", "-n", "2", dir, "-n").ends(want.status, want.says)
	}
}

func TestRunRefusesBadArguments(t *testing.T) {
	t.Parallel()
	for args, says := range map[string]string{
		"true":                            "give -n",
		"-n 0 true":                       "1 to 1024",
		"-n 1025 true":                    "1 to 1024",
		"-n two true":                     `"two"`,
		"-n 2":                            "no command",
		"-n 2 ./absent":                   "./absent",
		"-n 2 --restart -1 true":          "--restart -1",
		"-n 2 --kill 0 true":              "RANK@DELAY",
		"-n 2 --kill 0@1 true":            "RANK@DELAY",
		"-n 2 --kill 0@-1s true":          "RANK@DELAY",
		"-n 2 --kill 2@1s true":           "numbered 0 to 1",
		"-n 2 --device-job a/task:1 true": "use a letter",
		"-n 2 --device-job= true":         "use a letter",
		"-n 2 --transport udp true":       "auto, remoting, tcp, shm",
		"-n 2 --transport= true":          "auto, remoting, tcp, shm",
		"-n 2 --algorithm guessing true":  "ring",
		"-n 2 --bogus true":               "rondo run --help",
	} {
		startRondo(t, strings.Fields("run "+args)...).ends(1, says)
	}
}

func TestCommandSaysALibraryErrorOnce(t *testing.T) {
	t.Parallel()
	s := startRondo(t, "bench", "send-recv", "-e", "8")
	s.ends(1, "cannot exchange")
	if strings.Count(s.stderr.String(), "rondo:") != 1 {
		t.Errorf("stderr is:\n%s", s.stderr)
	}
}

func TestBenchRunsTheReplicasAskedFor(t *testing.T) {
	t.Parallel()
	s := startRondo(t, "bench", "--replicas", "3", "-e", "8", "--json")
	s.ends(0)
	if !strings.Contains(s.stdout.String(), `"ranks":3,`) {
		t.Errorf("stdout is:\n%s", s.stdout)
	}
	startRondo(t, "bench", "--replicas", "0").ends(1, "from 1 to 1024 replicas")
}

func TestCommandDescribesItself(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"--version":                   "rondo version ",
		"run --help":                  "Examples:",
		"completion bash":             "__start_rondo",
		"__complete run --algorithm=": "ring",
		"__complete bench --op=":      "xor",
	} {
		s := startRondo(t, strings.Fields(args)...)
		s.ends(0)
		if !strings.Contains(s.stdout.String(), want) {
			t.Errorf("rondo %s lacks %q:\n%s", args, want, s.stdout)
		}
	}
}
