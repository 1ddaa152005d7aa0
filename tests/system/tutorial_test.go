//go:build system

package system

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rondo-go/rondo/tests/internal/manual"
	"github.com/rondo-go/rondo/tests/internal/netns"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

// TestTheTutorial follows the page as its reader would, with a shell on each of two
// hosts. It saves each program, types each command, and waits for each line of output.
// A block is for node1 unless its label names node2. The hosts share a directory, which
// stands in for the reader's copying of files.
func TestTheTutorial(t *testing.T) {
	t.Parallel()
	clone, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	home := t.TempDir()
	hosts := netns.New(t, 2)
	for _, h := range hosts {
		h.SetNames(hosts[0].IP+" node1", hosts[1].IP+" node2")
	}
	// The hosts have no way out, so Go must make do with the modules that it already has.
	env := []string{"GOPROXY=off", "GOSUMDB=off", "GOBIN=" + home + "/bin", "PATH=" + home + "/bin:" + os.Getenv("PATH")}
	shells := map[string]*procs.Process{}
	hostNamed := map[string]*netns.Host{"node1": hosts[0], "node2": hosts[1]}
	dirOn := map[string]string{"node1": home, "node2": filepath.Join(home, "pi")}

	awaited := 0
	for _, block := range manual.Blocks(t, "../../docs/tutorial.md") {
		name := cmp.Or(block.Label, "node1")
		if shells[name] == nil {
			// The reader copies files to the next host only once the first has made them.
			for _, earlier := range shells {
				earlier.Send("echo caught up")
				earlier.Await("^caught up$")
			}
			shells[name] = procs.Start(t, hostNamed[name].Command("env", "--chdir", dirOn[name], "bash", "-e"), env...)
		}
		sh := shells[name]
		switch block.Language {
		case "go":
			sh.Send("cat > main.go <<'EOF'\n" + block.Text + "EOF")
		case "sh":
			sh.Send(strings.ReplaceAll(block.Text, "/path/to/rondo", "'"+clone+"'"))
		case "text":
			for line := range strings.Lines(block.Text) {
				if line != "...\n" {
					sh.Await(outputPattern(line))
					awaited++
				}
			}
		default:
			t.Fatalf("line %d: cannot follow a block of %q", block.Line, block.Language)
		}
	}
	if awaited == 0 || shells["node2"] == nil {
		t.Fatal("the tutorial shows no output, or never reaches its second host")
	}
}

// outputPattern matches a line of the page exactly, except that the round in which a
// worker comes or goes depends on timing. That may be any but 0, where one with no state would be.
func outputPattern(line string) string {
	exact := regexp.QuoteMeta(strings.TrimSpace(line))
	return "^" + regexp.MustCompile(`^round [1-9]\d*`).ReplaceAllLiteralString(exact, `round [1-9]\d*`) + "$"
}
