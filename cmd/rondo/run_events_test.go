package main

import (
	"strings"
	"syscall"
	"testing"
)

// leaves is the script of a worker that waits for SIGTERM, and then exits.
const leaves = "catch:15 place wait"

func TestRunTerminatesAWorkerOnPurpose(t *testing.T) {
	for _, c := range []struct {
		name, script, says string
		status             int
	}{
		{"it leaves", leaves, "worker 0 has left", 0},
		{"it dies", "place wait", "worker 0 died of SIGTERM", 0},
		{"it exits as a shell would", leaves + " exit:143", "worker 0 exited with status 143", 0},
		{"it fails", leaves + " exit:3", "worker 0 exited with status 3", 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := startStandIns(t, "-n 2 --term 0@0s --restart 1", c.script, "place wait", "place")
			s.await(s.stderr, c.says)
			s.signal(syscall.SIGUSR1)
			s.ends(c.status, "sent SIGTERM to worker 0")
			if replaced := strings.Contains(s.stderr.String(), "worker 2 replaces worker 0"); replaced != (c.status == 0) {
				t.Errorf("replaced is %v:\n%s", replaced, s.stderr)
			}
		})
	}
}

func TestRunTerminatesAllAndReplacesNone(t *testing.T) {
	t.Parallel()
	s := startStandIns(t, "-n 3 --term all@0s --restart 3", leaves)
	s.ends(0, "sent SIGTERM to worker 0", "sent SIGTERM to worker 2")
	if strings.Count(s.stdout.String(), "got terminated") != 3 || strings.Contains(s.stderr.String(), "replaces") {
		t.Errorf("got:\n%s%s", s.stdout, s.stderr)
	}
}

func TestRunDoesNotTakeLeavingForFinishing(t *testing.T) {
	t.Parallel()
	s := startStandIns(t, "-n 2 --term 0@0s", leaves, "place wait die")
	s.await(s.stderr, "worker 0 has left")
	s.signal(syscall.SIGUSR1)
	s.ends(1, "no worker finished")
}

func TestRunAddsWorkersThatUseUpNoRestart(t *testing.T) {
	t.Parallel()
	s := startStandIns(t, "-n 1 --add 2@0s --add 1ms --kill 3@2ms --restart 1",
		"show:RONDO_BIND place wait", "show:RONDO_RANK show:RONDO_JOIN place say:in wait")
	for _, number := range []string{"1", "2", "4"} {
		s.await(s.stdout, `\[`+number+`\] in`)
	}
	founder := s.await(s.stdout, `RONDO_BIND=(.*)`)
	s.signal(syscall.SIGUSR1)
	s.ends(0, "added worker 1, 0s after", "added worker 3, 1ms after", "worker 4 replaces worker 3")
	if out := s.stdout.String(); !strings.Contains(out, "[2] RONDO_RANK=\n[") || !strings.Contains(out, "[2] RONDO_JOIN="+founder+"\n") {
		t.Errorf("worker 2 is no joiner of %s:\n%s", founder, out)
	}
}

func TestRunReadsEventsAsTyped(t *testing.T) {
	t.Parallel()
	startRondo(t, "run", "-n", "2", "--term", " ALL @ 1H, '4@2 h',", "--add", `"2 @ 3h",1H `, "true").
		ends(0, "--term all@1h0m0s", "--term 4@2h0m0s", "--add 2@3h0m0s", "--add 1@1h0m0s")
}

func TestRunRefusesBadEvents(t *testing.T) {
	t.Parallel()
	for flags, says := range map[string]string{
		"--term 0": "RANK@DELAY", "--term -1@1s": "RANK@DELAY", "--term some@1s": "all@DELAY", "--term 3@1s --add 1s": "numbered 0 to 2",
		"--add 2": "COUNT@DELAY", "--add 0@1s": "COUNT@DELAY", "--add 1@-1s": "COUNT@DELAY", "--add 1000@1s,23@2s": "over 1024 workers",
	} {
		startStandIns(t, "-n 2 "+flags).ends(1, says)
	}
}
