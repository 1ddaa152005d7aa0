package deploy

import (
	"os/exec"
	"syscall"
	"testing"
)

func TestOutliveHidesOnlyDeaths(t *testing.T) {
	for script, want := range map[string]int{"exit 0": 0, "exit 3": 3, "exit 128": 128, "exit 255": 255, "kill -KILL $$": 0} {
		cmd := exec.CommandContext(t.Context(), "./outlive.sh", "sh", "-c", script)
		out, err := cmd.CombinedOutput()
		if got := cmd.ProcessState.ExitCode(); got != want {
			t.Errorf("%q: status %d (%v), want %d\n%s", script, got, err, want, out)
		}
	}
}

func TestOutliveWaitsForAWorkerThatLeavesOnSIGTERM(t *testing.T) {
	// The worker signals its whole process group, as a launcher would.
	cmd := exec.CommandContext(t.Context(), "./outlive.sh", "sh", "-c", "trap 'exit 7' TERM; kill -TERM 0")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if out, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 7 {
		t.Errorf("it ended with %v, want the worker's status of 7\n%s", err, out)
	}
}
