package compare

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rondo-go/rondo/tests/internal/procs"
)

// timing is in microseconds, and 0 where a contender has no such form.
type timing struct{ outOfPlace, inPlace float64 }

func parseTimings(b *testing.B, output string) (timings []timing) {
	b.Helper()
	type form struct {
		Time float64 `json:"time_us"`
	}
	for line := range strings.Lines(output) {
		var row struct {
			OutOfPlace form `json:"out_of_place"`
			InPlace    form `json:"in_place"`
		}
		if json.Unmarshal([]byte(line), &row) == nil {
			timings = append(timings, timing{row.OutOfPlace.Time, row.InPlace.Time})
		}
	}
	if len(timings) == 0 {
		b.Fatalf("no timings in:\n%s", output)
	}
	return timings
}

func (c cell) benchCommand(b *testing.B) procs.Command {
	warmup, timed := calls(c.ranks(), c.size)
	return benchCommand(b, c.collective, c.size, warmup, timed).With("--replicas", strconv.Itoa(c.replicas))
}

func benchCommand(b *testing.B, collective string, size, warmup, timed int) procs.Command {
	command := procs.Build(b, "cmd/rondo").With("bench", collective, "--json", "-b", strconv.Itoa(size), "-e", strconv.Itoa(size))
	return command.With("-w", strconv.Itoa(warmup), "-n", strconv.Itoa(timed))
}

func (c cell) rondo(b *testing.B) timing {
	job := procs.StartJob(b, c.workers, c.benchCommand(b), "RONDO_TRANSPORT="+c.transport)
	output := job.Succeeds()[0]
	if !strings.Contains(output, fmt.Sprintf(`"ranks":%d,`, c.ranks())) {
		b.Fatalf("%v did not run on %d ranks:\n%s", c, c.ranks(), output)
	}
	return parseTimings(b, output)[0]
}

// gloo times all the sizes in one run, since PyTorch is slow to start.
func gloo(b *testing.B, workers int) []timing {
	var cases []string
	for _, size := range sizes {
		warmup, timed := calls(workers, size)
		cases = append(cases, fmt.Sprintf("%d:%d:%d", size, min(warmup, 40), min(timed, 200)))
	}
	store, ranks := filepath.Join(b.TempDir(), "store"), make([]*procs.Process, workers)
	for rank := range ranks {
		command := procs.Command{*python, "peers/gloo.py", store, strconv.Itoa(rank), strconv.Itoa(workers)}
		ranks[rank] = procs.Start(b, command.With(cases...), "GLOO_SOCKET_IFNAME=lo")
	}
	for _, rank := range ranks {
		rank.Succeeds()
	}
	return parseTimings(b, ranks[0].Output())
}
