package compare

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

// recoverer is the twin of peers/ulfm.c.
var recoverer = procs.Register("recoverer", func([]string) error {
	return rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		const callsBefore = 20
		src, dst, ranks := slices.Repeat([]float32{1}, mib), make([]float32, mib), g.Size()
		for call := range callsBefore + 2 {
			if call == callsBefore && g.Rank() == ranks-1 {
				fmt.Println("died", time.Now().UnixNano())
				return syscall.Kill(os.Getpid(), syscall.SIGKILL)
			}
			if _, err := rondo.AllReduce(ctx, g, dst, src, rondo.Sum); err != nil {
				return err
			}
			if call == callsBefore && dst[0] == float32(ranks-1) {
				fmt.Println("recovered", time.Now().UnixNano())
			}
		}
		return nil
	})
})

var eventPattern = regexp.MustCompile(`(?m)^(?:died|recovered) (\d+)$`)

// recovery returns the milliseconds from the death to the last survivor's result.
func recovery(b *testing.B, output string, workers int) float64 {
	var moments []int64
	for _, match := range eventPattern.FindAllStringSubmatch(output, -1) {
		moment, _ := strconv.ParseInt(match[1], 10, 64)
		moments = append(moments, moment)
	}
	if len(moments) != workers {
		b.Fatalf("not every worker died or recovered:\n%s", output)
	}
	return float64(slices.Max(moments)-slices.Min(moments)) / 1e6
}

// killRondo returns the milliseconds that a job of recoverers takes to recover.
func killRondo(b *testing.B, workers int) float64 {
	var output strings.Builder
	for _, p := range procs.StartJob(b, workers, recoverer, "RONDO_TRANSPORT=tcp").Workers {
		p.Wait()
		fmt.Fprintln(&output, p.Output())
	}
	return recovery(b, output.String(), workers)
}

// killULFM is killRondo for Open MPI's fault tolerance.
func killULFM(b *testing.B, program string, workers int) float64 {
	job := procs.Start(b, openMPILauncher("tcp", workers).With("--with-ft", "ulfm", program))
	for range workers {
		job.Await(`^(died|recovered) `)
	}
	job.Signal(syscall.SIGTERM) // After a death, its shutdown may hang.
	job.Wait()
	return recovery(b, job.Output(), workers)
}

func (s *summary) recovery(b *testing.B) {
	const workers, killsPerRound = 4, 3
	c := cell{collective: "recovery", transport: "tcp", workers: workers, replicas: 1, size: 4 * mib}
	chosen(b, []cell{c})
	var program string
	if !*alone {
		program = compile(b, *mpiPrefix, "ulfm")
	}
	all := results{}
	for b.Loop() {
		for range killsPerRound {
			all.add(c, us, timing{outOfPlace: killRondo(b, workers)})
			if !*alone {
				all.add(c, "ULFM", timing{outOfPlace: killULFM(b, program, workers)})
			}
		}
	}
	printHeading("Rondo, ms", "Peer, ms", "Peer", "Ratio")
	printRow(all.standing(c, outOfPlace).columns())
	s.add("From a kill to the next result, against ULFM", all.ratios([]cell{c}, outOfPlace))
}
