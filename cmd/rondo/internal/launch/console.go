package launch

import (
	"bytes"
	"fmt"
	"io"
	"sync"
)

// A console merges the workers' output, a whole line or update of a progress bar at a time.
type console struct {
	stdout, stderr io.Writer
	prefix         bool
	// Notices are queued, so that a stalled reader does not keep the launcher
	// from forwarding signals.
	notices chan string
	printer sync.WaitGroup

	mu   sync.Mutex            // One lock for both streams, which are often one pipe.
	err  error                 // The first failed write.
	open map[io.Writer]*stream // The stream whose update came last at a destination.
}

func newConsole(stdout, stderr io.Writer, prefix bool) *console {
	c := &console{stdout: stdout, stderr: stderr, prefix: prefix, notices: make(chan string, MaxWorkers), open: map[io.Writer]*stream{}}
	c.printer.Go(func() {
		for notice := range c.notices {
			c.write(&stream{dst: stderr}, []byte("rondo: "+notice+"\n"))
		}
	})
	return c
}

func (c *console) notef(format string, args ...any) { c.notices <- fmt.Sprintf(format, args...) }

// close flushes the notices, and reports whether any output was lost.
func (c *console) close() error {
	close(c.notices)
	c.printer.Wait()
	return c.err
}

// write sends a line or an update of a stream to its destination. An update leaves the line open, for the next to
// overwrite. It is closed if another stream comes between, so that no line mixes two workers.
func (c *console) write(s *stream, text []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := c.open[s.dst]
	switch {
	case string(text) == "\n" && s.updating && last != s:
		return // Another stream has closed the line already.
	case last != nil && last != s:
		c.put(s.dst, []byte("\n"))
	}
	delete(c.open, s.dst)
	if bytes.HasSuffix(text, []byte("\r")) {
		c.open[s.dst] = s
	}
	c.put(s.dst, text)
}

func (c *console) put(dst io.Writer, text []byte) {
	if _, err := dst.Write(text); err != nil && c.err == nil {
		c.err = fmt.Errorf("the job's output was lost: %w", err)
	}
}
