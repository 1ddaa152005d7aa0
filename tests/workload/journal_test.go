package workload

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/rondo-go/rondo"
)

// nobody is the root of a call that has none.
const nobody rondo.ID = -1

// callKey names a call alike on all its members.
type callKey struct {
	Step, Index int
	Group       string
}

// entry is one line of a replica's journal. Exactly one field is set.
type entry struct {
	Began *beginning `json:",omitempty"`
	Ended *ending    `json:",omitempty"`
	// Closes names a group that the replica is about to close.
	Closes string `json:",omitempty"`
	// Leaves says that its function is about to return nil.
	Leaves bool `json:",omitempty"`
	// Withdrew names a call that has ended because the worker left on cancel. It is empty for a Sync.
	Withdrew *callKey `json:",omitempty"`
}

// beginning is written before the call is made, so that a replica with no such
// entry is known not to have made the call, however it died.
type beginning struct {
	callKey
	At   int64
	Kind kind
	// Form spells out all that the members must agree on.
	Form string
	// Seen are the members as the replica saw them, or the two ends of a
	// transfer. A joiner has seen none before its first Sync.
	Seen       []rondo.ID
	Root       rondo.ID
	RequireAll bool    `json:",omitempty"`
	Restricted bool    `json:",omitempty"`
	Trouble    trouble `json:",omitempty"`
	// Interruptible says that the script has some member interrupt the group at about this call.
	Interruptible bool `json:",omitempty"`
}

// ending is what a call returned.
type ending struct {
	callKey
	rondo.Result
	At    int64
	Class class
	Error string `json:",omitempty"`
	// Bits is a digest of a result that depends on how floats were rounded.
	Bits uint64 `json:",omitempty"`
	// Closed says that the replica closed the group while the call was open.
	Closed bool `json:",omitempty"`
}

// class is the kind of an outcome.
type class string

const (
	succeeded   class = "nil"
	mismatched  class = "ErrMismatch"
	rootLost    class = "ErrRootLost"
	resized     class = "ErrResized"
	cancelled   class = "Canceled"
	timedOut    class = "DeadlineExceeded"
	interrupted class = "ErrInterrupted"
	refused     class = "refused"
)

var classErrors = map[class]error{
	succeeded:   nil,
	mismatched:  rondo.ErrMismatch,
	rootLost:    rondo.ErrRootLost,
	resized:     rondo.ErrResized,
	cancelled:   context.Canceled,
	timedOut:    context.DeadlineExceeded,
	interrupted: rondo.ErrInterrupted,
}

func endingOf(key callKey, result rondo.Result, err error) *ending {
	e := &ending{callKey: key, Result: result, At: now(), Class: refused}
	for c, target := range classErrors {
		if errors.Is(err, target) {
			e.Class = c
		}
	}
	if err != nil {
		e.Error = fmt.Sprintf("%.300v", err)
	}
	return e
}

// now reads a clock that all processes share and that never goes back.
func now() int64 {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &t) // Every system has this clock.
	return t.Nano()
}

// journal is a replica's file. It has no buffer, which a kill would lose.
type journal struct{ file *os.File }

// createJournal fails if the job has given the ID out before.
func createJournal(dir string, id rondo.ID) (*journal, error) {
	file, err := os.OpenFile(filepath.Join(dir, strconv.Itoa(int(id))), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	return &journal{file}, err
}

// write may be called from several goroutines.
func (j *journal) write(e entry) {
	if err := json.NewEncoder(j.file).Encode(e); err != nil {
		abort(err)
	}
}

func readJournals(dir string) (map[rondo.ID][]entry, error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	journals := map[rondo.ID][]entry{}
	for _, file := range files {
		id, err := strconv.Atoi(file.Name())
		if err == nil {
			journals[rondo.ID(id)], err = readJournal(filepath.Join(dir, file.Name()))
		}
		if err != nil {
			return nil, fmt.Errorf("journal %s: %w", file.Name(), err)
		}
	}
	return journals, nil
}

func readJournal(path string) (entries []entry, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	// A kill may have cut the last line short.
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
		var e entry
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}
