package tfevents

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

const namePrefix = "events.out.tfevents."

// Log appends to a file of its own in a directory, which it makes with its first
// record. The file is open only while a record is written, so there is nothing
// to flush or close. It is safe for concurrent use.
type Log struct {
	Dir string

	mu   sync.Mutex
	path string // Empty if the next record needs a new file.
}

// Write adds a point. A new file does not announce a restart, since a reader would
// then forget the later steps of every curve, however that curve counts its steps.
func (l *Log) Write(s Scalar) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.path != "" {
		err := writeTo(l.path, os.O_APPEND, s.record())
		if err != nil {
			l.path = "" // A reader gets no further than a record that was cut short.
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return l.beginFile(s)
}

func (l *Log) beginFile(s Scalar) error {
	if l.Dir == "" {
		return errors.New("the log directory has no name: give one")
	}
	if err := os.MkdirAll(l.Dir, 0o777); err != nil {
		return err
	}
	latest, err := latestStamp(l.Dir)
	if err != nil {
		return err
	}
	// Files are read in the order of their names, so this one must come last even if an earlier chief's clock was ahead.
	path := filepath.Join(l.Dir, fmt.Sprintf("%s%010d.%s", namePrefix, max(s.Time.Unix(), latest+1), rand.Text()[:8]))
	if err := writeTo(path, os.O_CREATE|os.O_EXCL, append(headerRecord(s.Time), s.record()...)); err != nil {
		return err
	}
	l.path = path
	return nil
}

// latestStamp returns the latest time in the name of an event file, in seconds, or 0 if there is none.
func latestStamp(dir string) (latest int64, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		rest, isEventFile := strings.CutPrefix(entry.Name(), namePrefix)
		stamp, _, _ := strings.Cut(rest, ".")
		if seconds, err := strconv.ParseUint(stamp, 10, 33); isEventFile && err == nil {
			latest = max(latest, int64(seconds))
		}
	}
	return latest, err
}

func writeTo(path string, flag int, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|flag, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}
