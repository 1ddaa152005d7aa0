package strategy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"syscall"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/draft"
	"github.com/rondo-go/rondo/internal/minimum"
	"github.com/rondo-go/rondo/tensor"
)

// Save writes the variables and the position of each dataset to a file in the
// safetensors format. All workers call it, between steps. The chief writes, and
// if it dies the next one does. When Save returns nil the file is on the disk;
// until then the one it replaces is whole. If path is a symbolic link, its target
// is replaced. Save also works in a job that is below rondo.WithMinReplicas.
func (s *Strategy) Save(ctx context.Context, path string) error {
	if err := s.checkOutermost("Save"); err != nil {
		return err
	}
	ctx = minimum.Waive(ctx)
	return s.steadily(func() (err error) {
		values := map[string]tensor.Tensor{}
		for _, name := range slices.Sorted(maps.Keys(s.variables)) {
			if values[name], err = s.variables[name].read(ctx); err != nil {
				return err
			}
		}
		s.saves++
		return s.writeOnChief(ctx, path, s.stateWith(values))
	})
}

// writeOnChief writes a draft and publishes it in separate runs. A chief that is
// evicted and wakes later gets no further than the end of the run that it is in,
// so it can neither replace a later checkpoint nor remove a later draft.
func (s *Strategy) writeOnChief(ctx context.Context, path string, st state) error {
	var d *draft.Draft
	defer func() { d.Discard() }()
	chief := s.IsChief()
	onChief := func(fn func() error) error {
		return s.run(ctx, func(r *Replica) error {
			if !chief || r.local != 0 {
				return nil
			}
			if err := fn(); err != nil {
				return fmt.Errorf("strategy: saving checkpoint %q: %w", path, err)
			}
			return nil
		})
	}
	if err := onChief(func() (err error) {
		d, err = draft.Write(path, st.write)
		return err
	}); err != nil {
		return err
	}
	return onChief(d.Publish)
}

// Restore sets the variables and datasets from the latest checkpoint that any
// worker finds at path, whatever the size of the job that saved it. It returns
// false if none has the file, and on a joiner, whose state comes from the job.
//
// The file must have every variable, and may come from another program. If any
// worker's is corrupt or does not fit, Restore fails on all and changes nothing.
func (s *Strategy) Restore(ctx context.Context, path string) (restored bool, err error) {
	if err := s.checkOutermost("Restore"); err != nil || s.joining() {
		return false, err
	}
	own, failure := s.load(path)
	var latest PerReplica[*state]
	err = s.steadily(func() (err error) {
		latest, err = Run(ctx, s, func(ctx context.Context, r *Replica) (*state, error) {
			if failure != nil {
				return nil, fmt.Errorf("strategy: refusing checkpoint %q: %w", path, failure)
			}
			return r.shareLatest(ctx, own)
		})
		return err
	})
	if err != nil || latest[0] == nil {
		return false, err
	}
	if err := s.adopt(*latest[0]); err != nil {
		return false, err
	}
	for local, g := range s.groups {
		s.install(*latest[0], local, g.Rank() == 0)
	}
	return true, nil
}

// load returns the part of a file that this program uses, or nil if there is no file.
func (s *Strategy) load(path string) (*state, error) {
	if path == "" {
		return nil, draft.ErrNoPath
	}
	// Without this flag, opening a named pipe would wait for a writer.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, draft.ErrNotRegular
	}
	st, err := readState(f, info.Size())
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(st.values, func(name string, _ tensor.Tensor) bool {
		_, lazy := st.lazy[name]
		return s.variables[name] == nil && !lazy
	})
	err = s.checkFits(st)
	st.foreign = nil // Nothing uses them, and they may be large.
	return &st, err
}

// shareLatest returns, on each worker's first replica, the state that was saved
// last of those that the workers have.
func (r *Replica) shareLatest(ctx context.Context, own *state) (*state, error) {
	g, name := r.Group(), rondo.Named("restoring a checkpoint")
	claims := slices.Repeat([]int64{-1}, g.Size())
	if own != nil {
		claims[g.Rank()] = own.saves
	}
	if _, err := rondo.AllReduce(ctx, g, claims, claims, rondo.Max, name, rondo.RequireAll()); err != nil || slices.Max(claims) < 0 {
		return nil, err
	}
	root, parts := slices.Index(claims, slices.Max(claims)), make([][]byte, g.Size())
	if g.Rank() == root {
		var err error
		if parts[root], err = own.encode(); err != nil {
			return nil, err
		}
	}
	if _, err := rondo.AllGather(ctx, g, parts, parts[g.Rank()], name, rondo.RequireAll()); err != nil || r.local != 0 {
		return nil, err
	}
	st, err := decodeState(parts[root])
	if err == nil {
		err = r.run.s.checkFits(st)
	}
	if err != nil {
		return nil, fmt.Errorf("strategy: refusing the checkpoint of replica %d: %w", root, err)
	}
	return &st, nil
}
