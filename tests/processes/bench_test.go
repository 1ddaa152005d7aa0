package processes_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rondo-go/rondo/tests/internal/procs"
)

func TestBenchRunsUnderRun(t *testing.T) {
	t.Parallel()
	rondo := procs.Build(t, "cmd/rondo")
	bench := rondo.With("bench", "All_Reduce", "-b", " 1k", "-e", "0.25 MiB", "-f", "16", "-n", "2", "-w", "1", "-o", "AVG", "-d", "half", "--json")
	var sizes []int
	for line := range strings.Lines(procs.Start(t, rondo.With("run", "-n", "2", "--no-prefix").With(bench...)).Succeeds()) {
		var row struct {
			Size, Ranks int
			Type, Redop string
		}
		if json.Unmarshal([]byte(line), &row) == nil && row.Ranks == 2 && row.Type == "float16" && row.Redop == "mean" {
			sizes = append(sizes, row.Size)
		}
	}
	if want := []int{1 << 10, 16 << 10, 256 << 10}; !slices.Equal(sizes, want) {
		t.Errorf("got rows for %v, want %v", sizes, want)
	}
}

func TestBenchRefusesBadFlags(t *testing.T) {
	t.Parallel()
	for args, phrase := range map[string]string{
		"-e 900G": "up to 8G", "-b lots": `-b "lots"`, "-b 2M -e 1M": "more than", "-f 1": "-f", "-n 0": "-n",
		"-o median": "median", "-d complex": "complex", "-d bool": "numeric", "-d int32 -o mean": "mean", "shuffle": "all-gather",
		"-g 8": "--replicas", "-a 4": `-a "4"`, "-r first": `-r "first"`, "reduce -r 1": "has 1 ranks", "-i 0": "-i 0", "-i 1 -e 8G": "more than 65536",
	} {
		procs.Start(t, procs.Build(t, "cmd/rondo").With("bench").With(strings.Fields(args)...)).Fails(phrase)
	}
}

func TestBenchTakesTheFlagsOfNCCLTests(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"-b 8 -e 30 -i 8 -g 1 -a 1":       "8 float32 sum 0, 16 float32 sum 0, 24 float32 sum 0",
		"-b 8 -e 32 -i 8 -f 4 -a 0":       "8 float32 sum 0, 32 float32 sum 0",
		"-e 8 -o ALL -d half -a 2":        "8 float16 sum 0, 8 float16 prod 0, 8 float16 min 0, 8 float16 max 0, 8 float16 mean 0",
		"-e 8 -o avg -d all":              "8 bfloat16 mean 0, 8 float16 mean 0, 8 float32 mean 0, 8 float64 mean 0",
		"broadcast -e 8 -r all -o all":    "8 float32 none 0, 8 float32 none 1, 8 float32 none 2",
		"reduce -e 8 -r 2":                "8 float32 sum 2",
		"scatter -b 24 -e 24 -r 1":        "24 float32 none 1",
		"gather -b 24 -e 24 -r 2":         "24 float32 none 2",
		"exclusive-scan -e 8 -r 2 -a max": "8 float32 sum 0",
	} {
		bench := procs.Build(t, "cmd/rondo").With("bench", "--json", "--replicas", "3", "-n", "1", "-w", "0").With(strings.Fields(args)...)
		var rows []string
		// A wrong element would make it fail.
		for line := range strings.Lines(procs.Start(t, bench).Succeeds()) {
			var row struct {
				Size, Root  int
				Type, Redop string
			}
			if err := json.Unmarshal([]byte(line), &row); err != nil {
				t.Fatal(err)
			}
			rows = append(rows, fmt.Sprint(row.Size, " ", row.Type, " ", row.Redop, " ", row.Root))
		}
		if !slices.Equal(slices.Sorted(slices.Values(rows)), slices.Sorted(strings.SplitSeq(want, ", "))) {
			t.Errorf("%s gave %q", args, rows)
		}
	}
}
