package processes_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/mesh"
	"github.com/rondo-go/rondo/messages"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/tests/internal/tally"
)

// gentle leaves the cores to others.
var gentle = tally.Worker.With("-rest", "10ms", "-longest", "16384")

func TestProcessesFormAJobFromTensorFlowsVariables(t *testing.T) {
	for name, variables := range map[string]func(addresses []string, rank int) []string{
		"TF_CONFIG": func(a []string, rank int) []string {
			task := []string{`"chief", "index": 0`, `"worker", "index": 0`, `"worker", "index": "1"`}[rank]
			return []string{fmt.Sprintf(`TF_CONFIG={"cluster": {"worker": [%q, %q], "chief": [%q]}, "task": {"type": %s}}`, a[1], a[2], a[0], task)}
		},
		"DTENSOR": func(a []string, rank int) []string {
			return []string{"DTENSOR_JOBS=" + strings.Join(a, ","), fmt.Sprint("DTENSOR_CLIENT_ID=", rank)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			addresses := []string{procs.Address(t), procs.Address(t), strings.Replace(procs.Address(t), "127.0.0.1", "localhost", 1)}
			var workers []*procs.Process
			for rank := range addresses {
				workers = append(workers, procs.Start(t, tally.Roll, variables(addresses, rank)...))
			}
			tally.FormOneJob(t, 3, workers...)
		})
	}
}

func TestProcessJobsOnOneHostKeepApart(t *testing.T) {
	t.Parallel()
	run := procs.Build(t, "cmd/rondo").With("run", "-n", "3", "--").With(tally.Roll...)
	first, second := procs.Start(t, run), procs.Start(t, run)
	tally.FormOneJob(t, 3, first)
	tally.FormOneJob(t, 3, second)
}

// Neither job has a name or a secret, and the first still looks for its dead worker.
func TestProcessJobTakesThePortOfAnothersDeadWorker(t *testing.T) {
	t.Parallel()
	start := func(addresses ...string) []tally.Member {
		var workers []*procs.Process
		for rank := range addresses {
			workers = append(workers, procs.Start(t, gentle, "DTENSOR_JOBS="+strings.Join(addresses, ","), fmt.Sprint("DTENSOR_CLIENT_ID=", rank)))
		}
		return tally.Admitted(workers...)
	}
	shared := procs.Address(t)
	first := start(shared, procs.Address(t), procs.Address(t))
	tally.GoOn(t, first)
	first[0].Kill()
	second := start(shared, procs.Address(t), procs.Address(t))
	second[0].Await("refused a connection.*its job is")
	tally.GoOn(t, first[1:], first[0])
	tally.GoOn(t, second)
	tally.Finish(t, first[1:])
	tally.Finish(t, second)
}

func TestProcessThatDiffersFromTheJobIsToldHow(t *testing.T) {
	t.Parallel()
	job := procs.StartJob(t, 2, gentle)
	members := tally.Admitted(job.Workers...)
	joiners := map[string]*procs.Process{}
	for setting, says := range map[string]string{
		"RONDO_SECRET=other":   "the secrets differ",
		"RONDO_JOB=other":      `this worker's is "other"`,
		"RONDO_PLAINTEXT=1":    "encryption turned off",
		"RONDO_ALGORITHM=ring": "algorithm ring",
	} {
		joiners[says] = job.StartJoiner(setting, "RONDO_JOIN="+job.Addresses[0])
	}
	for says, joiner := range joiners {
		joiner.Fails(says)
	}
	tally.GoOn(t, members)
	tally.Finish(t, members)
}

func TestProcessNamesAnotherWireVersion(t *testing.T) {
	t.Parallel()
	greeting, err := proto.Marshal(&messages.Greeting{WireVersion: mesh.WireVersion + 1, Worker: 1})
	listener, listenErr := net.Listen("tcp", procs.Address(t))
	if err := errors.Join(err, listenErr); err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = conn.Write(append(binary.BigEndian.AppendUint16([]byte("RNDO"), uint16(len(greeting))), greeting...))
			_, _ = io.Copy(io.Discard, conn)
			conn.Close()
		}
	}()
	worker := procs.Start(t, tally.Roll, "RONDO_JOIN="+listener.Addr().String(), "RONDO_FAILURE_TIMEOUT=1s")
	worker.Fails(fmt.Sprint("its wire version is ", mesh.WireVersion+1), "same release")
}

func TestProcessExplainsABadStart(t *testing.T) {
	t.Parallel()
	used, err := net.Listen("tcp", procs.Address(t))
	if err != nil {
		t.Fatal(err)
	}
	defer used.Close()
	for setting, says := range map[string][]string{
		"RONDO_BIND=" + used.Addr().String(): {used.Addr().String(), "already in use", "RONDO_BIND"},
		"RONDO_BIND=0.0.0.0:0":               {"without a secret", "RONDO_SECRET"},
		"RONDO_TRANSPORT=udp":                {"RONDO_TRANSPORT", `"udp"`, "shm"},
		"RONDO_ALGORITHM=star":               {"RONDO_ALGORITHM", `"star"`, "ring"},
		"RONDO_WORKERS=2":                    {"RONDO_RANK"},
		"RONDO_JOIN=" + procs.Address(t):     {"found no running job", "RONDO_JOIN"},
	} {
		procs.Start(t, tally.Roll, setting, "RONDO_START_TIMEOUT=200ms").Fails(says...)
	}
}

func TestProcessesNameAFounderThatNeverStarts(t *testing.T) {
	for _, missing := range []int{0, 2} {
		t.Run(fmt.Sprint(missing), func(t *testing.T) {
			t.Parallel()
			job := procs.NewJob(t, 3, tally.Roll, "RONDO_START_TIMEOUT=1s")
			job.StartFounder(1)
			job.StartFounder(2 - missing)
			for _, w := range job.Workers {
				// It may name the other too, if that one is slow to start or has given up.
				w.Await(fmt.Sprintf(`^error: .*(founders \[.*%d.*\] of 3 are missing|founder 0 died)`, missing))
				w.Fails()
			}
		})
	}
}

func TestProcessesWaitForALateFounder(t *testing.T) {
	t.Parallel()
	job := procs.NewJob(t, 3, tally.Roll)
	second, third := job.StartFounder(1), job.StartFounder(2)
	second.Await(`waiting for founders.* missing=\[0\]`)
	tally.FormOneJob(t, 3, job.StartFounder(0), second, third)
}

var wrongLength = procs.Register("process-wrong-length", func([]string) error {
	return rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		for _, lengths := range [][2]int{{100, 200}, {0, 1}, {100_000, 100_001}, {1, 100_000}} {
			s := newSumBuffers(g, lengths[g.Rank()%2], true)
			_, err := rondo.AllReduce(ctx, g, s.dst, s.src, rondo.Sum)
			if !errors.Is(err, rondo.ErrMismatch) {
				return fmt.Errorf("lengths %v gave %w", lengths, err)
			}
			fmt.Println(err)
			if s.check(rondo.Result{Contributors: []rondo.ID{g.ID()}}, nil) != nil {
				return fmt.Errorf("lengths %v spoilt the input", lengths)
			}
		}
		s := newSumBuffers(g, 100_000, false)
		return s.check(rondo.AllReduce(ctx, g, s.dst, s.src, rondo.Sum, rondo.RequireAll()))
	})
})

func TestProcessesWithWrongLengthsAreToldAndGoOn(t *testing.T) {
	for _, transport := range jobs.Transports() {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			job := procs.StartJob(t, 3, wrongLength, "RONDO_TRANSPORT="+transport)
			told := job.Workers[0].Await(`^rondo: calls do not match.*(100.*200|200.*100).*`)[0]
			for rank, output := range job.Succeeds() {
				if !strings.Contains(output, told) {
					t.Errorf("rank %d was not told %q", rank, told)
				}
			}
		})
	}
}
