// Package draft replaces a file in one step, so that a kill or a power cut leaves either the old one or the new.
package draft

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxLinks is how many symbolic links Linux follows in one path.
const maxLinks = 40

// These are for a reader too, which refuses the same paths.
var (
	ErrNoPath     = errors.New("give the path of a file")
	ErrNotRegular = fmt.Errorf("it is not a regular file: %w", ErrNoPath)
)

// A Draft is a file that is written in full before it replaces another, so that
// the other's path never holds part of it, whenever the process or machine dies.
type Draft struct {
	path, target string
	stale        []string // the drafts of earlier writers, who were killed or evicted
}

// Write makes a draft for the file at path, and flushes it to the disk. Discard the result also if there is an error.
func Write(path string, write func(io.Writer) error) (*Draft, error) {
	target, err := resolve(path)
	if err != nil {
		return nil, err
	}
	mode := fs.FileMode(0o666)
	if info, err := os.Stat(target); err == nil {
		mode = info.Mode()
	}
	if !mode.IsRegular() {
		return nil, ErrNotRegular // The rename would replace a device or a pipe, not write to it.
	}
	dir := filepath.Dir(target)
	prefix := "." + filepath.Base(target) + ".partial-"
	d := &Draft{path: filepath.Join(dir, prefix+rand.Text()), target: target}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			d.stale = append(d.stale, filepath.Join(dir, entry.Name()))
		}
	}
	return d, writeDurably(d.path, mode.Perm(), write)
}

// resolve follows symbolic links to the file that path stands for, which need
// not exist, and makes its directory. It cleans no path that may hold a link,
// since "link/.." is not the directory that the link is in.
func resolve(path string) (string, error) {
	for range maxLinks {
		dir, base := filepath.Split(path)
		if base == "" {
			return "", ErrNoPath
		}
		if err := makeDir(dir); err != nil {
			return "", err
		}
		link, err := os.Readlink(path)
		switch {
		case err != nil: // It is no link, or else writing it will fail too.
			dir, err = filepath.EvalSymlinks(dir + ".")
			return filepath.Join(dir, base), err
		case filepath.IsAbs(link):
			path = link
		default:
			path = dir + link
		}
	}
	return "", errors.New("its symbolic links form a loop: point them at a file")
}

// Publish puts the draft in the place of its file. It first removes the stale drafts, so that none can be published later.
func (d *Draft) Publish() error {
	for _, path := range d.stale {
		_ = os.Remove(path)
	}
	if err := os.Rename(d.path, d.target); err != nil {
		return err
	}
	return syncDir(filepath.Dir(d.path))
}

// Discard removes a draft that was not published. It accepts nil.
func (d *Draft) Discard() {
	if d != nil {
		_ = os.Remove(d.path)
	}
}

// makeDir is os.MkdirAll, and durable. dir is empty or ends with a slash.
func makeDir(dir string) error {
	if _, err := os.Stat(dir + "."); !errors.Is(err, fs.ErrNotExist) || dir == "" {
		return err
	}
	parent, _ := filepath.Split(strings.TrimRight(dir, "/"))
	if err := makeDir(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDir(parent + ".")
}

func writeDurably(path string, mode fs.FileMode, write func(io.Writer) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(f)
	return cmp.Or(write(w), w.Flush(), f.Sync(), f.Close())
}

func syncDir(dir string) error {
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return cmp.Or(d.Sync(), d.Close())
}
