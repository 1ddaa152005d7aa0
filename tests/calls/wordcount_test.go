package calls_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

// corpus writes some text files. The first ends in a hole of the given size.
func corpus(t *testing.T, hole int64) string {
	t.Helper()
	dir := t.TempDir()
	for i := range 300 {
		path, text := filepath.Join(dir, fmt.Sprintf("%03d.txt", i)), strings.Repeat("to be or not ", 400)+strings.Repeat("z", i+1)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if i == 0 {
			if err := os.Truncate(path, int64(len(text))+hole); err != nil {
				t.Fatal(err)
			}
		}
	}
	return dir
}

func TestCallsCountWordsAlikeWithAWorkerKilled(t *testing.T) {
	wordcount, dir := procs.Build(t, "examples/wordcount"), corpus(t, 0)
	want := procs.Start(t, wordcount.With(dir)).Await(`^480300 words, 304 distinct, be 120000, .*`)[0]

	// The victim's copy has the same words but takes minutes to read, so it dies in mid-count.
	job := procs.NewJob(t, 4, procs.Command{"sh", "-c", `exec "$0" "$CORPUS"`, wordcount[0]}, jobs.Patient, "CORPUS="+dir)
	victim := job.StartFounder(0, "CORPUS="+corpus(t, 32<<30))
	for rank := 1; rank < 4; rank++ {
		job.StartFounder(rank)
	}
	victim.Await("counting 300 files")
	victim.Kill()
	for _, survivor := range job.Workers[1:] {
		if out := survivor.Succeeds(); !strings.Contains(out, want) || !strings.Contains(out, "lost") {
			t.Errorf("a survivor printed\n%s\nwant a loss, and %s", out, want)
		}
	}
}
