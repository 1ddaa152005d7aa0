package partitioned_test

import (
	"fmt"
	"net"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/rondo-go/rondo/tests/internal/procs"
)

var hashLine = regexp.MustCompile(`(?m)^hash [0-9a-f]{16}$`)

// hashOf returns the one hash that some workers print.
func hashOf(t *testing.T, workers ...*procs.Process) string {
	t.Helper()
	var output strings.Builder
	for _, p := range workers {
		fmt.Fprintln(&output, p.Succeeds())
	}
	hashes := hashLine.FindAllString(output.String(), -1)
	if len(hashes) != 1 {
		t.Fatalf("the workers printed %d hashes:\n%s", len(hashes), &output)
	}
	return hashes[0]
}

// ring returns a file with a small graph.
func ring(t *testing.T) string {
	var edges strings.Builder
	for v := range 200 {
		fmt.Fprintf(&edges, "%d %d\n%d %d\n", v, (v+1)%200, v, v*v%211)
	}
	return written(t, []byte(edges.String()))
}

func TestTheExamplesPrintOneHashWhoeverRunsThem(t *testing.T) {
	for name, example := range map[string]struct{ flags, args []string }{
		"jacobi":   {flags: []string{"-size", "100", "-progress", "5"}},
		"pagerank": {flags: []string{"-tolerance", "0"}, args: []string{ring(t)}},
	} {
		command := func(flags ...string) procs.Command {
			return procs.Build(t, "examples/"+name).With("-steps", "60", "-commit", "5", "-pace", "0").
				With(example.flags...).With(flags...).With(example.args...)
		}
		want := hashOf(t, procs.Start(t, command()))
		check := func(t *testing.T, workers ...*procs.Process) {
			t.Helper()
			if got := hashOf(t, workers...); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
		// endless is a job that never finishes, and leaves a file from which another can.
		endless := func(t *testing.T) (procs.Command, string) {
			file := filepath.Join(t.TempDir(), "commit")
			return command("-steps", "1000000000", "-pace", "1ms", "-file", file), file
		}
		// same checks a file against a run from the start to the same step.
		same := func(t *testing.T, file string) {
			t.Helper()
			resumed := procs.StartJob(t, 2, command("-file", file, "-steps", "1"))
			steps := resumed.Workers[0].Await(`(\d+) steps`)[1]
			if got, want := hashOf(t, resumed.Workers...), hashOf(t, procs.Start(t, command("-steps", steps))); got != want {
				t.Errorf("after %s steps got %s, want %s", steps, got, want)
			}
		}
		t.Run(name+"/3 over tcp", func(t *testing.T) { check(t, procs.StartJob(t, 3, command(), "RONDO_TRANSPORT=tcp").Workers...) })
		t.Run(name+"/4", func(t *testing.T) { check(t, procs.StartJob(t, 4, command()).Workers...) })
		t.Run(name+"/kills and a joiner, and then a new job", func(t *testing.T) {
			forever, file := endless(t)
			job := procs.StartJob(t, 4, forever)
			job.Workers[0].Await(`^step 10 `)
			job.Workers[0].Kill()
			job.Workers[1].Await(`on 3 workers`)
			job.StartJoiner()
			job.Workers[1].Await(`on 4 workers`)
			job.Workers[2].Kill()
			for range 3 {
				job.Workers[1].Await(`on 3 workers`)
			}
			for _, p := range job.Workers {
				p.Kill()
			}
			same(t, file)
		})
		t.Run(name+"/a whole host", func(t *testing.T) {
			if runtime.GOOS != "linux" {
				t.Skip("only Linux has all of 127/8 on loopback")
			}
			forever, file := endless(t)
			job := procs.NewJob(t, 4, forever)
			for rank := 2; rank < 4; rank++ {
				_, port, _ := net.SplitHostPort(job.Addresses[rank])
				job.Addresses[rank] = net.JoinHostPort("127.0.0.2", port)
			}
			for rank := range 4 {
				job.StartFounder(rank)
			}
			job.Workers[0].Await(`^step 10 `)
			// Both stop before either dies, so that nothing can be copied in between.
			job.Workers[2].Stop()
			job.Workers[3].Stop()
			job.Workers[2].Signal(syscall.SIGKILL)
			job.Workers[3].Kill()
			for range 3 {
				job.Workers[0].Await(`on 2 workers`)
			}
			job.Workers[0].Kill()
			job.Workers[1].Kill()
			same(t, file)
		})
	}
}

func TestTheExamplesExplainBadInput(t *testing.T) {
	procs.Start(t, procs.Build(t, "examples/jacobi").With("-size", "0")).Fails("-size runs from 1")
	pagerank := procs.Build(t, "examples/pagerank")
	procs.Start(t, pagerank.With(written(t, []byte("a b\nc\n")))).Fails("line 2", "two names")
	procs.Start(t, pagerank.With(filepath.Join(t.TempDir(), "no such graph"))).Fails("no such graph")
}
