package strategy_test

import (
	"context"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/strategy"
)

// These tests look only at files and their records. TensorBoard itself reads the contents, in tests/system.

// recordCounts returns how many records each file of a directory has, in the order of their names.
func recordCounts(dir string) (counts []int) {
	for _, path := range must(filepath.Glob(filepath.Join(dir, "events.out.tfevents.*"))) {
		count := 0
		for data := must(os.ReadFile(path)); len(data) > 0; count++ {
			data = data[16+binary.LittleEndian.Uint64(data):]
		}
		counts = append(counts, count)
	}
	return counts
}

func checkEventFile(ctx context.Context, s *strategy.Strategy, p place) {
	dir := must(os.MkdirTemp("", "events"))
	defer os.RemoveAll(dir)
	w := strategy.NewTensorBoardWriter(dir)
	noError(each(ctx, s, func(r *strategy.Replica) { noError(w.Scalar(r, "a", 7, float64(r.Rank()))) }))
	if p.worker == 0 {
		expect("one file, with a header and a record", recordCounts(dir), []int{2})
	} else {
		expect("files on another worker", recordCounts(dir), nil)
	}
}

func TestStrategyEventFilesWhateverBecomesOfTheirDirectory(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "not", "yet")
	rondotest.Run(t, 1, program(func(ctx context.Context, s *strategy.Strategy) {
		write := func(w *strategy.SummaryWriter) error {
			return each(ctx, s, func(r *strategy.Replica) { noError(w.Scalar(r, "a", 0, 0)) })
		}
		w := strategy.NewTensorBoardWriter(dir)
		noError(write(w))
		noError(os.RemoveAll(dir))
		noError(write(w))
		noError(write(w))
		expect("records after the directory was removed", recordCounts(dir), []int{3})

		noError(w.Scalar(nil, "outside the replicas", 0, 0))
		expect("a record from outside the replicas", recordCounts(dir), []int{4})

		ahead := filepath.Join(dir, "events.out.tfevents.4"+strings.Repeat("0", 9)+".zzz")
		noError(os.WriteFile(ahead, nil, 0o600))
		noError(write(strategy.NewTensorBoardWriter(dir)))
		expect("a restart comes last, though another clock was ahead", recordCounts(dir), []int{4, 0, 2})

		fails(write(strategy.NewTensorBoardWriter(ahead)), `summary "a"`, "not a directory")
		fails(write(strategy.NewTensorBoardWriter("")), "has no name")
	}))
}
