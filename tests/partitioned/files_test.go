package partitioned_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// resumesAt runs the rest of a job from a file, which must be at the given step.
func (s swarm) resumesAt(t *testing.T, workers int, file string, step int) {
	t.Helper()
	s.resumesFromEach(t, slices.Repeat([]string{file}, workers), step)
}

// resumesFromEach gives each worker its own path.
func (s swarm) resumesFromEach(t *testing.T, files []string, step int) {
	t.Helper()
	o := newOwners()
	succeeds(t, s.start(t, len(files), func(m member) {
		m.p.File = files[m.g.ID()]
		m.p.Init = func(context.Context, *cell) (float64, error) { return 0, errBoom }
		o.watch(m)
	}))
	if len(o.byStep) != s.steps-step {
		t.Errorf("the job ran %d of its %d steps, so it did not resume at step %d", len(o.byStep), s.steps, step)
	}
}

// saved returns the path of a file in which a job has stopped after some steps.
func (s swarm) saved(t *testing.T, workers, steps int) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "new", "swarm")
	s.steps = steps
	succeeds(t, s.start(t, workers, func(m member) { m.p.File = file }))
	return file
}

func contents(t *testing.T, file string) []byte {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func written(t *testing.T, data []byte) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "swarm")
	if err := os.WriteFile(file, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestAFileResumesOnAnotherNumberOfWorkers(t *testing.T) {
	for _, workers := range [][2]int{{4, 1}, {1, 3}, {3, 5}} {
		bubble(t, fmt.Sprint(workers), func(t *testing.T) { small.resumesAt(t, workers[1], small.saved(t, workers[0], 5), 5) })
	}
	bubble(t, "several batches", func(t *testing.T) {
		large := swarm{parts: 9, steps: 3, ballast: 70_000}
		large.resumesAt(t, 3, large.saved(t, 2, 2), 2)
	})
}

// Every later Rondo must read this file, which small wrote at step 5.
func TestVersion1StillResumes(t *testing.T) {
	bubble(t, "", func(t *testing.T) { small.resumesAt(t, 3, written(t, contents(t, "testdata/swarm-v1.parts")), 5) })
}

func TestTheNewestFileOfAnyMemberIsUsed(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		none := filepath.Join(t.TempDir(), "none")
		small.resumesFromEach(t, []string{none, small.saved(t, 1, 2), small.saved(t, 1, 7), small.saved(t, 1, 4)}, 7)
	})
}

func TestADeathAtAnyChunkOfALoadChangesNoBit(t *testing.T) {
	s := swarm{parts: 7, steps: 2}
	sweep(t, 19, func(t *testing.T, chunk int) bool {
		file := s.saved(t, 1, 1)
		var armed first
		killed := succeeds(t, s.start(t, 3, func(m member) {
			m.p.File = file
			m.p.Init = func(context.Context, *cell) (float64, error) { return 0, errBoom }
			armed.Do(func() { m.AtChunk(chunk, func() { m.Kill(chunk % 3) }) })
		}))
		return killed == 1
	})
}

func TestKillingTheWholeJobAtAnyChunkOfASaveLeavesAFileThatResumes(t *testing.T) {
	s := swarm{parts: 7, steps: 3}
	sweep(t, 10, func(t *testing.T, chunk int) bool {
		file := s.saved(t, 1, 1)
		var armed first
		killed := succeeds(t, s.start(t, 3, func(m member) {
			m.p.File = file
			m.once(&armed, 3, func() {
				m.AtChunk(chunk, func() {
					for worker := range 3 {
						m.Kill(worker)
					}
				})
			})
		}))
		succeeds(t, s.start(t, 2, func(m member) {
			m.p.File = file
			m.p.Init = func(context.Context, *cell) (float64, error) { return 0, errBoom }
		}))
		return killed == 3
	})
}

func TestSaveEverySkipsCommits(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		s := swarm{parts: 13, steps: 20}
		file := filepath.Join(t.TempDir(), "swarm")
		s.failsAlike(t, 2, func(m member) {
			m.p.File = file
			m.p.SaveEvery = 5
			if m.g.ID() == 0 {
				m.after(17, func() { panic("stop") })
			}
		}, nil, "stop")
		s.resumesAt(t, 1, file, 12)
	})
}

func TestABadFileIsOneErrorOnAllAndIsLeftAlone(t *testing.T) {
	good := contents(t, "testdata/swarm-v1.parts")
	flipped := func(at int) []byte {
		data := slices.Clone(good)
		data[at] ^= 2
		return data
	}
	for phrase, data := range map[string][]byte{
		"not a file of parts": []byte("step,total\n1,2\n"),
		"it is not a file":    {},
		"version 3":           flipped(8),
		"header is damaged: its checksum is wrong":  flipped(30),
		"header is damaged: it claims":              flipped(17),
		"part 12 is damaged: its checksum is wrong": flipped(len(good) - 6),
		"part 12 is damaged: the file is cut short": good[:len(good)-1],
		"1 bytes after its last part":               append(slices.Clone(good), 0),
	} {
		bubble(t, phrase, func(t *testing.T) {
			file := written(t, data)
			small.failsAlike(t, 3, func(m member) { m.p.File = file }, nil, file, phrase, "start afresh")
			if !bytes.Equal(contents(t, file), data) {
				t.Error("the file was overwritten")
			}
		})
	}
	bubble(t, "another program", func(t *testing.T) {
		file := written(t, good)
		swarm{parts: 12, steps: 10}.failsAlike(t, 2, func(m member) { m.p.File = file }, nil, "another program", "Parts is 13 against 12")
	})
	bubble(t, "a directory", func(t *testing.T) {
		dir := t.TempDir()
		small.failsAlike(t, 2, func(m member) { m.p.File = dir }, nil, "not a regular file")
	})
	bubble(t, "cannot be written", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "missing") + "/"
		small.failsAlike(t, 3, func(m member) { m.p.File = file }, nil, "cannot save to "+file)
	})
}
