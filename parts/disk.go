package parts

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/internal/draft"
	"github.com/rondo-go/rondo/parts/internal/snapshot"
)

// chief is the rank that writes the file.
const chief = 0

// saveIfDue writes the last commit to the file, if it is time to.
func (s *store) saveIfDue(path string) error {
	r := &s.record
	if path == "" || r.Saved == r.Step || r.Saved >= 0 && !r.Final && r.Step-r.Saved < r.Terms.SaveEvery {
		return nil
	}
	if err := s.save(path); err != nil {
		return err
	}
	// This round tells the others that the file is in place. If the chief dies before it, the next one saves again.
	if err := s.x.share(phaseSave, 0, nil); err != nil {
		return err
	}
	r.Saved = r.Step
	return nil
}

func (s *store) save(path string) error {
	var d *draft.Draft
	defer func() { d.Discard() }()
	var err error
	if s.x.rank == chief {
		d, err = s.writeDraft(path)
	} else {
		err = s.relayCommit(phaseSave, 0, chief, func(int, []byte) error { return s.x.fault(malformed("batch of parts")) })
	}
	if err != nil {
		return err
	}
	// A chief that has been evicted fails in this round, and so cannot replace the file of its successor.
	if err := s.x.share(phaseSave, 0, nil); err != nil || s.x.rank != chief {
		return err
	}
	return s.saveFault(path, d.Publish())
}

func (s *store) writeDraft(path string) (*draft.Draft, error) {
	var relayErr error
	d, err := draft.Write(path, func(w io.Writer) error {
		header := snapshot.Header{Problem: s.record.Terms.Problem, Step: s.record.Step, Value: s.record.Total}
		if err := snapshot.WriteHeader(w, header); err != nil {
			return err
		}
		relayErr = s.relayCommit(phaseSave, 0, chief, func(part int, data []byte) error {
			return s.saveFault(path, snapshot.WritePart(w, part, data))
		})
		return relayErr
	})
	if relayErr != nil {
		return d, relayErr
	}
	return d, s.saveFault(path, err)
}

func (s *store) saveFault(path string, err error) error {
	if err == nil {
		return nil
	}
	return s.x.fault(fmt.Errorf("cannot save to %s: %w", path, err))
}

// load finds the file with the highest step that any member has, and gives each owner its parts from it.
func (s *store) load(path string) (header snapshot.Header, found bool, err error) {
	if path == "" {
		return header, false, nil
	}
	s.record.Saved = -1
	file, err := s.open(path)
	if err != nil {
		return header, false, s.x.fault(cannotResume(path, err))
	}
	defer file.Close()
	reader, header, err := s.newest(file)
	if err != nil || reader < 0 {
		return header, false, err
	}
	if reader == chief {
		s.record.Saved = header.Step
	}
	return header, true, s.relay(relay{
		phase: phaseLoad,
		hop:   func(part int) hop { return hop{from: reader, to: s.plan.Owners[part]} },
		read: func(int) ([]byte, error) {
			data, err := file.Next()
			return data, cannotResume(path, err)
		},
		take: func(part int, data []byte) error {
			s.copies[part] = bulk.Append(s.copies[part][:0], data)
			return nil
		},
	}, 0)
}

// open returns nil if there is no such file.
func (s *store) open(path string) (*snapshot.File, error) {
	file, err := snapshot.Open(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case file.Problem != s.record.Terms.Problem:
		_ = file.Close()
		return nil, fmt.Errorf("it is from another program, whose %s here", difference(file.Problem, s.record.Terms.Problem))
	}
	return file, nil
}

// newest returns the first rank whose file has the highest step, or -1 if none has a file.
func (s *store) newest(own *snapshot.File) (reader int, best snapshot.Header, err error) {
	var body []byte
	if own != nil {
		if body, err = json.Marshal(own.Header); err != nil {
			return 0, best, s.x.fault(err)
		}
	}
	if err := s.x.share(phaseLoad, 0, body); err != nil {
		return 0, best, err
	}
	reader = -1
	for rank := range s.x.members {
		if len(s.x.body(rank)) == 0 {
			continue
		}
		var header snapshot.Header
		if err := json.Unmarshal(s.x.body(rank), &header); err != nil {
			return 0, best, s.x.fault(malformed("header of a file"))
		}
		if reader < 0 || header.Step > best.Step {
			reader = rank
			best = header
		}
	}
	return reader, best, nil
}

func cannotResume(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot resume from %s: %w; give another File, or remove this one to start afresh", path, err)
}
