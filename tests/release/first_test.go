package release_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rondo-go/rondo/tests/internal/procs"
)

const firstRelease = "bc50e668d48c4a29f24000c5c7f2ab0a640b8cf4"

// A release is an earlier commit, whose example programs have been built both with its own library and with today's.
type release struct {
	checkout, source string
	// overlay is a flag of the go command that puts the release's examples in place of today's.
	overlay        string
	oldBin, newBin string
}

func TestTheFirstRelease(t *testing.T) {
	r := build(t, firstRelease)
	t.Run("its API record is met", r.checkAPI)
	t.Run("its examples pass their tests", r.checkExampleTests)
	t.Run("its examples give the same results", r.checkResults)
	t.Run("its checkpoints open", r.checkCheckpoints)
	t.Run("its workers are refused", func(t *testing.T) { checkRefusals(t, r.withToday("elastic"), r.asReleased("elastic")) })
	t.Run("its jobs refuse today's workers", func(t *testing.T) { checkRefusals(t, r.asReleased("elastic"), r.withToday("elastic")) })
}

func build(t *testing.T, commit string) *release {
	r := &release{checkout: checkout(t), source: t.TempDir(), oldBin: t.TempDir(), newBin: t.TempDir()}
	archive := filepath.Join(t.TempDir(), "source.tar")
	run(t, r.checkout, "git", "archive", "--output", archive, commit)
	run(t, r.source, "tar", "xf", archive)
	r.writeOverlay(t)
	run(t, r.source, "go", "build", "-o", r.oldBin, "./examples/...")
	run(t, r.checkout, "go", "build", r.overlay, "-o", r.newBin, "./examples/...", "./cmd/rondo")
	return r
}

func (r *release) asReleased(example string) procs.Command {
	return procs.Command{filepath.Join(r.oldBin, example)}
}

func (r *release) withToday(example string) procs.Command {
	return procs.Command{filepath.Join(r.newBin, example)}
}

// examplesIn lists the Go files of the example programs, and those of the examples in the packages' documentation.
func examplesIn(t *testing.T, root string) (files []string) {
	isExample := regexp.MustCompile(`^examples/.*\.go$|(^|/)example(_\w+)?_test\.go$`)
	check(t, fs.WalkDir(os.DirFS(root), ".", func(path string, _ fs.DirEntry, err error) error {
		if isExample.MatchString(path) {
			files = append(files, path)
		}
		return err
	}))
	return files
}

func (r *release) writeOverlay(t *testing.T) {
	replace := map[string]string{}
	for _, file := range examplesIn(t, r.checkout) {
		replace[filepath.Join(r.checkout, file)] = ""
	}
	for _, file := range examplesIn(t, r.source) {
		replace[filepath.Join(r.checkout, file)] = filepath.Join(r.source, file)
	}
	text, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	check(t, err)
	path := filepath.Join(t.TempDir(), "overlay.json")
	check(t, os.WriteFile(path, text, 0o600))
	r.overlay = "-overlay=" + path
}

// checkAPI catches what .ci/api cannot: a break that was recorded.
func (r *release) checkAPI(t *testing.T) {
	run(t, r.checkout, "go", "-C", "tools", "run", "./apicheck", "-omit", "actors,reducers", r.checkout, filepath.Join(r.source, ".ci/api.txt"))
}

func (r *release) checkExampleTests(t *testing.T) {
	documented := []string{".", "./cluster", "./function", "./rondotest", "./strategy", "./tensor", "./topology"}
	output := run(t, r.checkout, slices.Concat([]string{"go", "test", r.overlay, "-vet=off", "-v", "-run", "^Example"}, documented)...)
	declared := run(t, r.source, "grep", "-rhoE", "--include=*_test.go", `^func Example\w*`)
	for _, name := range findAll(t, `Example\w*`, declared) {
		if !strings.Contains(output, "--- PASS: "+name+" ") {
			t.Errorf("%s did not run", name)
		}
	}
	run(t, r.checkout, "go", "test", r.overlay, "-vet=off", "./examples/...")
	run(t, r.checkout, "go", "-C", "examples/gomlx", "test", r.overlay, "-vet=off", "./...")
}

// findAll returns the matches of a pattern in a job's output, in an order that does not depend on which worker was first.
func findAll(t *testing.T, pattern string, outputs ...string) []string {
	t.Helper()
	found := regexp.MustCompile(pattern).FindAllString(strings.Join(outputs, "\n"), -1)
	if len(found) == 0 {
		t.Fatalf("nothing matches %q in %q", pattern, outputs)
	}
	return slices.Sorted(slices.Values(found))
}

const (
	weights  = `weights [0-9a-f]{16}`
	estimate = `\d+ of \d+ darts hit.*`
	fit      = `y = .* after \d+ steps`
)

func (r *release) checkResults(t *testing.T) {
	for _, c := range []struct{ command, result string }{
		{"allreduce", `\[.*\] from .*`},
		{"elastic --rounds 20 --pace 0", estimate},
		{"functions", `.* on /job:.*`},
		{"kmeans --points 100000", `\d+ rounds: .*`},
		{"strategy", fit},
		{"train --epochs 1 --pace 0", weights},
		{"wordcount " + r.source, `\d+ words.*`},
	} {
		words := strings.Fields(c.command)
		t.Run(words[0], func(t *testing.T) {
			want := findAll(t, c.result, procs.StartJob(t, 3, r.asReleased(words[0]).With(words[1:]...)).Succeeds()...)
			got := findAll(t, c.result, procs.StartJob(t, 3, r.withToday(words[0]).With(words[1:]...)).Succeeds()...)
			if !slices.Equal(got, want) {
				t.Errorf("it gave %q, and now gives %q", want, got)
			}
		})
	}
	t.Run("train with a kill", func(t *testing.T) {
		want := findAll(t, weights, procs.Start(t, r.asReleased("train").With("--pace", "0")).Succeeds())
		output := procs.Start(t, r.withToday("rondo").With("run", "-n", "4", "--kill", "0@1s").With(r.withToday("train")...)).Succeeds()
		findAll(t, `lost worker 0`, output)
		if got := findAll(t, weights, output); !slices.Equal(got, want) {
			t.Errorf("it gave %q, and now gives %q", want, got)
		}
	})
}

// checkCheckpoints has today's library resume from the release's file, and end with the bytes that the release ends with.
func (r *release) checkCheckpoints(t *testing.T) {
	dir := t.TempDir()
	train := func(program procs.Command, epochs, file string) []string {
		return findAll(t, fit, procs.Start(t, program.With("--epochs", epochs, "--checkpoint", filepath.Join(dir, file))).Succeeds())
	}
	train(r.asReleased("strategy"), "2", "old")
	run(t, dir, "cp", "old", "new")
	want := train(r.asReleased("strategy"), "3", "old")
	// A program that has done all its epochs takes no step, so what it prints can only have come from the file.
	run(t, dir, "cp", "old", "finished")
	if got := train(r.withToday("strategy"), "1", "finished"); !slices.Equal(got, want) {
		t.Errorf("the file holds %q, and is read as %q", want, got)
	}
	train(r.withToday("strategy"), "3", "new")
	run(t, dir, "cmp", "old", "new")
	// The tests of package strategy read this file in every run.
	run(t, r.checkout, "cmp", "tests/strategy/testdata/checkpoint-v1.safetensors", filepath.Join(r.source, "tests/testdata/checkpoint-v1.safetensors"))
}

// checkRefusals sends workers of one build to a job of another. Each must fail with the reason, and the job must log it, lose
// nobody, and end with the result that it has alone. The job needs a third member, so it waits for as long as the test does.
func checkRefusals(t *testing.T, members, strangers procs.Command) {
	const reason = "wire version"
	members = members.With("--rounds", "20", "--pace", "0")
	want := findAll(t, estimate, procs.Start(t, members).Succeeds())
	for name, c := range map[string]struct {
		forming bool
		place   []string
	}{
		"a joiner":                   {false, nil},
		"a founder of a running job": {false, []string{"RONDO_RANK=1", "RONDO_WORKERS=2"}},
		"a founder of a forming job": {true, []string{"RONDO_RANK=1", "RONDO_WORKERS=2"}},
	} {
		t.Run(name, func(t *testing.T) {
			shared := []string{"RONDO_JOB=job", "RONDO_SECRET=secret", "RONDO_STALL_WARNING=200ms"}
			job := procs.NewJob(t, 2, members.With("--min", "3"), shared...)
			first := job.StartFounder(0)
			if !c.forming {
				job.StartFounder(1)
				first.Await("waiting for joiners")
			}
			procs.Start(t, strangers, slices.Concat(shared, c.place, []string{"RONDO_JOIN=" + first.Address})...).Fails(reason, "same release")
			first.Await("refused a connection.*" + reason)
			if c.forming {
				job.StartFounder(1)
			}
			job.StartJoiner()
			outputs := job.Succeeds()
			if got := findAll(t, estimate, outputs...); !slices.Equal(got, want) || strings.Contains(strings.Join(outputs, "\n"), "lost") {
				t.Errorf("the job should give %q and lose nobody: %q", want, outputs)
			}
		})
	}
}
