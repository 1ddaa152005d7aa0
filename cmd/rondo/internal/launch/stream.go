package launch

import (
	"bytes"
	"fmt"
	"io"
)

const (
	// maxLine bounds the memory of an unfinished line. A longer one is broken.
	maxLine = 64 << 20
	// maxPiece is by how much a line may pass that before it is.
	maxPiece = 4 << 10
)

// A stream cuts a worker's stdout or stderr into lines, and into the updates of a progress bar, which end with "\r".
type stream struct {
	console  *console
	dst      io.Writer
	line     []byte // The prefix, and what has come since the last line or update.
	prefix   int    // The length of the prefix.
	updating bool   // What was last passed on was an update.
}

// copyLines copies one stream of a worker until it ends.
func (c *console) copyLines(dst io.Writer, src io.Reader, worker int) {
	s := &stream{console: c, dst: dst}
	if c.prefix {
		s.line = fmt.Appendf(nil, "[%d] ", worker)
		s.prefix = len(s.line)
	}
	_, _ = io.Copy(s, src) // Whatever ends the stream, the last line is due.
	if s.updating || len(s.line) > s.prefix {
		s.add([]byte("\n"))
	}
}

func (s *stream) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		window := rest[:min(len(rest), maxPiece)]
		end := bytes.IndexAny(window, "\r\n") + 1
		if end == 0 {
			end = len(window)
		} else if bytes.HasPrefix(rest[end-1:], []byte("\r\n")) {
			end++
		}
		s.add(rest[:end])
		rest = rest[end:]
	}
	return len(data), nil
}

// add takes a piece that has a line ending at most at its end.
func (s *stream) add(piece []byte) {
	s.line = append(s.line, piece...)
	last := piece[len(piece)-1]
	switch {
	case s.updating && string(s.line[s.prefix:]) == "\n":
		s.console.write(s, piece) // It keeps the last update, which has had its prefix.
	case last == '\r' || last == '\n':
		s.console.write(s, s.line)
	case len(s.line)-s.prefix > maxLine:
		s.console.write(s, append(s.line, '\n'))
	default:
		return
	}
	s.updating = last == '\r'
	s.line = s.line[:s.prefix]
}
