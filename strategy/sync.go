package strategy

import (
	"context"
	"fmt"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/cluster"
	"github.com/rondo-go/rondo/tensor"
)

// Sync admits the workers that wait to join, and gives them the variables and
// the position of each dataset. A program that does not train with [Steps] calls
// it at the top of its loop, and in no other place.
//
// A joiner's copy of a sync-on-read variable starts as zeros if that is a sum,
// and otherwise as the first replica's.
func (s *Strategy) Sync(ctx context.Context) (rondo.Result, error) {
	if err := s.checkOutermost("Sync"); err != nil {
		return rondo.Result{}, err
	}
	if !s.isDoor("") {
		return rondo.Result{}, fmt.Errorf("strategy: the steps of dataset %q admit this program's joiners: leave out Sync", *s.door)
	}
	return s.admit(ctx)
}

// isDoor reports whether joiners are admitted at a place in the program. Only
// the first place that asks can do so, because that is where a joiner waits.
func (w *worker) isDoor(place string) bool {
	if w.door == nil {
		w.door = &place
	}
	return *w.door == place
}

func (s *Strategy) admit(ctx context.Context) (result rondo.Result, err error) {
	err = gravest(s.each(func(local int) error {
		own, err := rondo.Sync(ctx, s.groups[local], &handover{s, local})
		if local == 0 {
			result = own
		}
		return err
	}))
	if _, numbered := s.job.Task.Task(); err == nil && !numbered {
		err = s.numberTask()
	}
	return result, err
}

// numberTask gives a joiner's task its number.
func (w *worker) numberTask() (err error) {
	if w.job.Task, err = cluster.ParseDevice(actors.JoinerTask(w.job.Task.Job(), uint32(w.groups[0].ID()))); err == nil {
		w.devices, err = w.job.LocalDevices(len(w.groups))
	}
	return err
}

// handover is the state as one replica has it.
type handover struct {
	s     *Strategy
	local int
}

func (h *handover) MarshalBinary() ([]byte, error) {
	values := map[string]tensor.Tensor{}
	for name, v := range h.s.variables {
		values[name] = v.copies[h.local]
	}
	return h.s.stateWith(values).encode()
}

func (h *handover) UnmarshalBinary(data []byte) error {
	st, err := decodeState(data)
	if err != nil {
		return err
	}
	if len(st.values) != len(h.s.variables) || len(st.cursors) < len(h.s.inputs) {
		return fmt.Errorf("the job has %d variables and %d datasets, and this worker has made %d and %d: make them all before the first step",
			len(st.values), len(st.cursors), len(h.s.variables), len(h.s.inputs))
	}
	if err := h.s.checkFits(st); err != nil {
		return err
	}
	h.s.install(st, h.local, false)
	return nil
}
