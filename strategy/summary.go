package strategy

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"time"

	"github.com/rondo-go/rondo/strategy/internal/tfevents"
)

// SummaryWriter writes records for plotting, from replica 0 alone. Every worker
// should have one, since any of them may become the chief.
type SummaryWriter struct {
	w      io.Writer
	events *tfevents.Log // If it is not nil, it takes the place of w.
}

// NewSummaryWriter returns a writer of JSON Lines to w, such as
//
//	{"name":"loss","step":3,"value":0.25,"time":"2026-01-02T15:04:05.999Z"}
//
// JSON has no numbers for "NaN", "+Inf" and "-Inf", so those are strings.
func NewSummaryWriter(w io.Writer) *SummaryWriter { return &SummaryWriter{w: w} }

// NewTensorBoardWriter returns a writer of the event files that TensorBoard
// reads, which hold values as float32. Make one for a directory on each worker.
// It needs no flushing or closing.
//
// Each chief makes a file of its own in dir with its first record, and dir too
// if need be. TensorBoard joins the files into one curve.
func NewTensorBoardWriter(dir string) *SummaryWriter {
	return &SummaryWriter{events: &tfevents.Log{Dir: dir}}
}

// Scalar writes a record on replica 0, and does nothing on the others. Within
// [Steps] it is written once the step stands, and it is Steps that reports an
// error, on the chief alone.
//
// Outside the replicas, give a nil r and call it only if [Strategy.IsChief].
func (s *SummaryWriter) Scalar(r *Replica, name string, step int, value float64) error {
	write := func(point tfevents.Scalar) error {
		if err := s.write(point); err != nil {
			return fmt.Errorf("strategy: writing summary %q: %w", name, err)
		}
		return nil
	}
	switch point := (tfevents.Scalar{Name: name, Step: step, Value: value, Time: time.Now().UTC()}); {
	case r == nil:
		return write(point)
	case r.Rank() == 0:
		return r.run.s.onceItStands(func() error { return write(point) })
	}
	return nil
}

func (s *SummaryWriter) write(point tfevents.Scalar) error {
	if s.events != nil {
		return s.events.Write(point)
	}
	number := strconv.FormatFloat(point.Value, 'g', -1, 64)
	if math.IsNaN(point.Value) || math.IsInf(point.Value, 0) {
		number = strconv.Quote(number)
	}
	return json.NewEncoder(s.w).Encode(struct {
		Name  string          `json:"name"`
		Step  int             `json:"step"`
		Value json.RawMessage `json:"value"`
		Time  time.Time       `json:"time"`
	}{point.Name, point.Step, json.RawMessage(number), point.Time})
}
