package rondo

import (
	"context"
	"encoding"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/internal/guard"
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/reducers"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/topology"
)

// joinerPoll is how often a job below its minimum looks for joiners.
const joinerPoll = 20 * time.Millisecond

// The calls that make up a Sync.
var (
	syncKind     = newKind("Sync", topology.AllReduce, false)
	admitKind    = newKind("Sync's admission", topology.Barrier, false)
	censusKind   = newKind("Sync's census", topology.AllReduce, false)
	handoverKind = newKind("Sync's handover", topology.Broadcast, false)
)

// State is what a joiner needs in order to take part, such as a model and a
// step number. It must be the same on all members when they call [Sync], and
// encode to at most 1 TiB.
type State interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// Sync admits the workers that wait to join, and hands them the state of a
// member that has it. Members call it on the world group, with no other call
// open there, at a point where newcomers can take up the work. With no joiner
// it costs one small all-reduce. state may be nil if there is none.
//
// It is a joiner's first call, and returns there with the state filled in. If
// it fails there, as it does when all who have the state die, the joiner is out
// of the job. Below the minimum of [WithMinReplicas], it waits for joiners.
func Sync(ctx context.Context, g *Group, state State, opts ...CallOption) (Result, error) {
	s := &syncing{ctx: ctx, g: g, state: state, opts: opts}
	err := s.run()
	if err != nil && s.blank {
		g.replica().Lose(fmt.Errorf("%w: this joiner never got the job's state", ErrEvicted))
	}
	if err != nil {
		s.result.Contributors = nil
	}
	return s.result, err
}

// syncing is one replica's way through a Sync.
type syncing struct {
	ctx    context.Context
	g      *Group
	state  State
	opts   []CallOption
	blank  bool // it was admitted and does not have the state
	result Result
}

func (s *syncing) run() error {
	if s.g.replica() != nil && s.g.view() == nil && s.ctx != nil {
		if err := s.awaitAdmission(); err != nil {
			return err
		}
		s.blank = true
		if err := s.handOver(); err != nil || s.complete() {
			return err
		}
	}
	var idle, warned time.Duration
	for {
		waiting, err := s.anyWaiting()
		if waiting {
			err = s.admit()
		}
		if err != nil || s.complete() {
			return err
		}
		if waiting {
			continue
		}
		time.Sleep(joinerPoll)
		if idle += joinerPoll; idle >= max(2*warned, s.g.settings.stallWarning) {
			warned = idle
			s.g.settings.logger.Warn("rondo: Sync is waiting for joiners",
				"replica", s.g.ID(), "replicas", s.g.Size(), "minimum", s.g.settings.minReplicas, "waited", idle)
		}
	}
}

func (s *syncing) awaitAdmission() error {
	settings := s.g.settings
	defer time.AfterFunc(settings.stallWarning, func() {
		settings.logger.Warn("rondo: this joiner is waiting for the job's members to call Sync", "waited", settings.stallWarning)
	}).Stop()
	return s.g.enterWorld(s.ctx)
}

func (s *syncing) complete() bool { return s.g.Size() >= s.g.settings.minReplicas }

func (s *syncing) call(k *kind) *call {
	c := newCall(s.ctx, s.g, k, s.opts)
	c.belowMinimum = true
	return c
}

func (s *syncing) make(c *call) error {
	result, err := c.run()
	s.result.Epoch, s.result.Lost = max(s.result.Epoch, result.Epoch), append(s.result.Lost, result.Lost...)
	if err == nil {
		s.result.Contributors = c.ended.ids
		s.result.Joined = slices.DeleteFunc(s.result.Joined, func(id ID) bool { return !slices.Contains(c.ended.ids, id) })
	}
	return err
}

func (s *syncing) or(c *call, flags []bool) error {
	return s.make(c.allReduce(tensor.TypeBool, kernel.Bytes(flags), kernel.Bytes(flags), Or))
}

func (s *syncing) anyWaiting() (bool, error) {
	c, waiting := s.call(syncKind), []bool{false}
	if c.ok() {
		c.refuse(s.g.checkSync())
		waiting[0] = s.g.replica().Worker().JoinersWait()
	}
	err := s.or(c, waiting)
	return waiting[0] && err == nil, err
}

func (g *Group) checkSync() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case !g.isWorld():
		return errors.New("only the world group admits joiners")
	case g.open > 0:
		return errors.New("other calls are open: wait for them first")
	}
	return nil
}

func (s *syncing) admit() error {
	c := s.call(admitKind)
	c.Record.Admits = true
	if err := s.make(c); err != nil {
		return err
	}
	return s.handOver()
}

// handOver gives the state to the members that lack it, from the first that
// has it; if that one dies, from the next.
func (s *syncing) handOver() error {
	for {
		census := s.call(censusKind)
		blank := make([]bool, len(census.seen.ids))
		blank[census.seen.Rank] = s.blank
		if err := s.or(census, blank); err != nil {
			return err
		}
		var holders, joiners []ID
		for _, id := range census.ended.ids {
			if blank[slices.Index(census.seen.ids, id)] {
				joiners = append(joiners, id)
			} else {
				holders = append(holders, id)
			}
		}
		switch {
		case len(joiners) == 0:
			return nil
		case len(holders) == 0:
			return fmt.Errorf("%w: every member that had the job's state died before handing it over", ErrRootLost)
		}
		if err := s.send(holders[0], joiners); !errors.Is(err, ErrRootLost) {
			return err
		}
	}
}

// send broadcasts the state's length and then the state. They are two calls so
// that a joiner allocates between them, where it does not hold up its worker's loop.
func (s *syncing) send(from ID, joiners []ID) error {
	c := s.handover(from, joiners)
	data := s.marshal(c)
	size := []int64{int64(len(data))}
	c.vectors[0].Data = kernel.Bytes(size)
	if err := s.make(c); err != nil {
		return err
	}
	c = s.handover(from, joiners)
	if c.refuse(checkStateSize(size[0])); c.ok() && s.blank {
		data = bulk.Make[byte](int(size[0]))
	}
	c.vectors[0].Data = data
	if err := s.make(c); err != nil {
		return err
	}
	for _, id := range joiners {
		if slices.Contains(c.ended.ids, id) {
			s.result.Joined = append(s.result.Joined, id)
		}
	}
	if s.blank && s.state != nil {
		if err := guard.Call(func() error { return s.state.UnmarshalBinary(data) }); err != nil {
			return fmt.Errorf("rondo: reading the job's state: %w", err)
		}
	}
	s.blank = false
	return nil
}

// marshal returns the state that the root of c sends, or has c refused.
func (s *syncing) marshal(c *call) (data []byte) {
	if !c.isRoot() || s.state == nil {
		return nil
	}
	c.refuse(guard.Call(func() (err error) {
		data, err = s.state.MarshalBinary()
		return err
	}))
	c.refuse(checkStateSize(int64(len(data))))
	return data
}

func checkStateSize(size int64) error {
	if size < 0 || size > min(maxEntry, math.MaxInt) {
		return fmt.Errorf("the state has %d bytes: it may have up to 1 TiB", size)
	}
	return nil
}

// handover prepares a broadcast that all members make, and that only the joiners
// receive. The caller sets its buffer.
func (s *syncing) handover(from ID, joiners []ID) *call {
	c := s.call(handoverKind)
	c.root = from
	c.plan = func(c *call, stage int, team *actors.Team, plan *reducers.Plan) error {
		team = team.Subset(func(id uint32) bool { return ID(id) == from || slices.Contains(joiners, ID(id)) })
		return planBroadcast(c, stage, team, plan)
	}
	return c
}
