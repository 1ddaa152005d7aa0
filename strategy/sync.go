package strategy

import (
	"context"
	"fmt"
	"slices"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/cluster"
	"github.com/rondo-go/rondo/tensor"
)

// Sync admits the workers that wait to join, and gives them the variables and
// the position of each dataset. A program that does not train with [Steps] calls
// it at the top of its loop, and in no other place.
//
// A joiner whose variables or datasets differ from the job's gets an error that
// says how. The others go on, and find it in the result's Lost.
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
	return s.betweenSteps(ctx, true)
}

// isDoor reports whether joiners are admitted at a place in the program. Only
// the first place that asks can do so, because that is where a joiner waits.
func (w *worker) isDoor(place string) bool {
	if w.door == nil {
		w.door = &place
	}
	return *w.door == place
}

// admit repeats rondo.Sync until it admits nobody. A joiner compares itself with
// the job after its own Sync's last call, so only the next shows whether it stayed.
func (s *Strategy) admit(ctx context.Context) (result rondo.Result, err error) {
	for {
		synced, err := s.syncOnce(ctx)
		if result = s.follow(result, synced); err != nil || len(synced.Joined) == 0 {
			return result, err
		}
	}
}

// follow returns the result of two calls as if they had been one.
func (w *worker) follow(first, second rondo.Result) rondo.Result {
	second.Lost = slices.Concat(first.Lost, second.Lost)
	second.Joined = slices.DeleteFunc(slices.Concat(first.Joined, second.Joined), func(id rondo.ID) bool {
		return !slices.Contains(w.groups[0].Members(), id)
	})
	return second
}

func (s *Strategy) syncOnce(ctx context.Context) (result rondo.Result, err error) {
	var own terms
	if s.joining() {
		own = s.terms()
	}
	err = gravest(s.each(func(local int) error {
		synced, err := rondo.Sync(ctx, s.groups[local], &handover{s, local, own})
		if local == 0 {
			result = synced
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
	own   terms // only a joiner has them
}

func (h *handover) MarshalBinary() ([]byte, error) {
	values := map[string]tensor.Tensor{}
	for name, v := range h.s.variables {
		values[name] = v.copies[h.local]
	}
	st := h.s.stateWith(values)
	st.terms = h.s.terms()
	return st.encode()
}

func (h *handover) UnmarshalBinary(data []byte) error {
	st, err := decodeState(data)
	if err != nil {
		return err
	}
	if err := h.own.checkAgainst(st.terms); err != nil {
		return err
	}
	// The replicas take turns, since the first to come adds the lazy variables.
	h.s.mu.Lock()
	defer h.s.mu.Unlock()
	if err := h.s.checkFits(st); err != nil {
		return err
	}
	if err := h.s.adopt(st); err != nil {
		return err
	}
	h.s.install(st, h.local, false)
	if h.local == 0 {
		h.s.jobTerms = st.terms
	}
	return nil
}
