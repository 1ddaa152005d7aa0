package processes_test

import (
	"encoding/json"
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
	} {
		procs.Start(t, procs.Build(t, "cmd/rondo").With("bench").With(strings.Fields(args)...)).Fails(phrase)
	}
}
