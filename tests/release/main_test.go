// Package release_test holds the code to what earlier releases promised, and installs it as a user would. The tests need
// git's history and minutes of compiling, so they run only with -long.
package release_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/tests/internal/scale"
)

func TestMain(m *testing.M) { procs.Main(m) }

// checkout returns the repository's root, or skips the test without -long.
func checkout(t *testing.T) string {
	t.Helper()
	if !*scale.Long {
		t.Skip("it needs -long")
	}
	root, err := filepath.Abs("../..")
	check(t, err)
	return root
}

// run runs a command to its end, however long that takes, and returns its output.
func run(t *testing.T, dir string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", strings.Join(command, " "), err, output)
	}
	return strings.TrimSpace(string(output))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
