package status

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rondo-go/rondo/internal/prototest"
	"github.com/rondo-go/rondo/internal/timeline"
	pb "github.com/rondo-go/rondo/messages"
)

// Whatever the workers answer, rondo status and rondo trace write it out, and no text in it acts on the terminal.
func FuzzAnswer(f *testing.F) {
	f.Add(prototest.Encode(f, jobOf(func(replica, _ int) time.Duration { return lateIf(replica == 2, time.Second/2) })))
	for seed := range uint64(8) {
		f.Add(prototest.Encode(f, prototest.Arbitrary(&pb.JobStatus{}, seed)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		answer := &pb.JobStatus{}
		if proto.Unmarshal(data, answer) != nil {
			return
		}
		report := New("job", answer)
		if _, err := json.Marshal(report); err != nil {
			t.Errorf("the report has no JSON form: %v", err)
		}
		var text strings.Builder
		if err := report.WriteText(&text); err != nil || strings.ContainsAny(text.String(), "\x1b\r\a\b") {
			t.Errorf("the report is %q, %v", text.String(), err)
		}
		var trace bytes.Buffer
		if err := timeline.Write(&trace, "job", answer); err != nil || !json.Valid(trace.Bytes()) {
			t.Errorf("the trace is %s, %v", trace.Bytes(), err)
		}
	})
}
