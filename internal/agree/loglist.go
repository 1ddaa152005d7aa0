package agree

import "slices"

// logList is a list of groups, oldest first. Closed groups are swept out in
// batches, so that closing one does not cost a pass over the rest. A nil list is empty.
type logList struct {
	logs   []*Log
	closed int // how many of logs are
}

func (s *logList) add(g *Log) { s.logs = append(s.logs, g) }

// noteClosed records that one more of the list's groups is closed.
func (s *logList) noteClosed() {
	if s == nil {
		return
	}
	s.closed++
	if 2*s.closed > len(s.logs) {
		s.sweep()
	}
}

// all returns the groups that are open. The slice is good until one is closed.
func (s *logList) all() []*Log {
	if s == nil {
		return nil
	}
	if s.closed > 0 {
		s.sweep()
	}
	return s.logs
}

func (s *logList) sweep() {
	s.logs = slices.DeleteFunc(s.logs, (*Log).Closed)
	s.closed = 0
}
