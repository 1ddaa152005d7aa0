package rondo

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/draft"
	"github.com/rondo-go/rondo/internal/timeline"
)

// observers are what a worker runs so that it can be watched: the server of its metrics, and the writer of its trace.
type observers struct {
	settings *settings
	server   *metricsServer // Nil unless RONDO_METRICS_ADDR is set.
	done     chan struct{}  // Closed once the worker has stopped, and they have too.
}

// startObservers comes before the worker joins, so that a bad setting costs the job nothing.
func (s *settings) startObservers() (o *observers, err error) {
	o = &observers{settings: s, done: make(chan struct{})}
	if s.traceDirectory != "" {
		// The program may change its working directory before the trace is due.
		if s.traceDirectory, err = filepath.Abs(s.traceDirectory); err == nil {
			err = os.MkdirAll(s.traceDirectory, 0o777)
		}
		if err != nil {
			return nil, fmt.Errorf("rondo: RONDO_TRACE_DIR: name a directory that this worker can write to: %w", err)
		}
	}
	if s.metricsAddress != "" {
		if o.server, err = serveMetrics(s.metricsAddress, s.logger); err != nil {
			return nil, err
		}
		s.registry = o.server.alongWith(s.registry)
	}
	return o, nil
}

// follow ends the observers when the worker stops. It does not wait for Close, which a program that hangs never calls.
func (o *observers) follow(w *actors.Worker) {
	if o.server == nil && o.settings.traceDirectory == "" {
		close(o.done)
		return
	}
	go func() {
		defer close(o.done)
		_ = w.Wait() // The program gets this error from its own calls.
		o.server.close()
		if o.settings.traceDirectory != "" {
			o.writeTrace(w)
		}
	}()
}

// writeTrace names the file after the worker's ID as well as its first replica, since jobs may share the directory.
func (o *observers) writeTrace(w *actors.Worker) {
	status := w.FinalStatus()
	records := status.GetWorkers()[0].GetWork().GetRecords()
	if len(records) == 0 {
		return // It was never admitted.
	}
	name := fmt.Sprintf("rondo-replica-%d-%08x.json", records[0].GetReplica(), uint32(w.Self.GetId()))
	path := filepath.Join(o.settings.traceDirectory, name)
	file, err := draft.Write(path, func(out io.Writer) error { return timeline.Write(out, o.settings.Job, status) })
	defer file.Discard()
	if err == nil {
		err = file.Publish()
	}
	if err != nil {
		o.settings.logger.Warn("rondo: cannot write the trace; check RONDO_TRACE_DIR", "path", path, "error", err)
	}
}
