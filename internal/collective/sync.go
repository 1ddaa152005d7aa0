package collective

import (
	"context"
	"encoding"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/internal/guard"
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/reducers"
	"github.com/rondo-go/rondo/tensor"
)

// joinerPoll is how often a job below its minimum looks for joiners.
const joinerPoll = 20 * time.Millisecond

// State is what a joiner needs in order to take part.
type State interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

var (
	anyOf = BuiltIn("or", kernel.Or)
	sumOf = BuiltIn("sum", kernel.Sum)
)

// Sync admits the workers that wait to join, and hands them the state of a member that has it. state may be nil.
func (g *Group) Sync(ctx context.Context, state State, o Options) (Result, error) {
	s := &syncing{ctx: ctx, g: g, state: state, options: o}
	err := s.run()
	if err == nil && s.relieved {
		err = g.retire()
	}
	if err != nil && s.blank {
		g.replica.Lose(fmt.Errorf("%w: this joiner never got the job's state", agree.ErrEvicted))
	}
	if err != nil {
		s.result.Contributors = nil
	}
	return s.result, err
}

// syncing is one replica's way through a Sync.
type syncing struct {
	ctx     context.Context
	g       *Group
	state   State
	options Options
	blank   bool // it was admitted and does not have the state
	// relieved says that it wants to hand over, and that enough members which stay have the state.
	relieved bool
	result   Result
}

func (s *syncing) run() error {
	if s.g != nil && s.g.Team() == nil && s.ctx != nil {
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
		waiting, expected, err := s.anyWaiting()
		if waiting {
			err = s.admit()
		}
		// Those just admitted return as soon as the job is complete, so after an admission the others must too.
		if err != nil || s.complete() && (waiting || !expected) {
			return err
		}
		if waiting {
			continue
		}
		time.Sleep(joinerPoll)
		if idle += joinerPoll; idle >= max(2*warned, s.g.StallWarning) && !s.complete() {
			warned = idle
			s.g.Logger.Warn("rondo: Sync is waiting for joiners",
				"replica", self(s.g.Team()), "replicas", len(s.g.Team().Members), "minimum", s.g.MinReplicas, "waited", idle)
		}
	}
}

func (s *syncing) awaitAdmission() error {
	defer time.AfterFunc(s.g.StallWarning, func() {
		s.g.Logger.Warn("rondo: this joiner is waiting for the job's members to call Sync", "waited", s.g.StallWarning)
	}).Stop()
	return s.g.Enter(s.ctx)
}

func (s *syncing) complete() bool { return len(s.g.Team().Members) >= s.g.MinReplicas }

func (s *syncing) call(k Kind) *Call {
	c := newCall(s.ctx, s.g, k, s.options)
	c.belowMinimum = true
	return c
}

func (s *syncing) make(c *Call) error {
	result, err := c.run()
	s.result.Epoch = max(s.result.Epoch, result.Epoch)
	s.result.Lost = append(s.result.Lost, result.Lost...)
	if err == nil {
		s.result.Contributors = c.ended.Members
		s.result.Joined = slices.DeleteFunc(s.result.Joined, func(id uint32) bool { return !slices.Contains(c.ended.Members, id) })
	}
	return err
}

func (s *syncing) or(c *Call, flags []bool) error {
	c.allReduce(&Request{Shape: Shape{Type: tensor.TypeBool, Op: anyOf}, Dst: kernel.Bytes(flags), Src: kernel.Bytes(flags)})
	return s.make(c)
}

// anyWaiting counts the members that know of a joiner, that expect one, and that mean to stay. All get the same counts, so
// members that hand over at once never take each other for their successors.
func (s *syncing) anyWaiting() (waiting, expected bool, err error) {
	const knowJoiner, stay, expectJoiner = 0, 1, 2
	c, counts := s.call(syncPoll), make([]int32, 3)
	if c.ok() {
		c.refuse(s.g.checkSync())
		counts[knowJoiner] = oneIf(s.g.replica.Worker().JoinersWait())
		counts[expectJoiner] = oneIf(s.g.replica.Worker().ExpectsJoiner())
		counts[stay] = oneIf(!s.g.WantsToRetire())
	}
	retiring := counts[stay] == 0
	c.allReduce(&Request{Shape: Shape{Type: tensor.TypeInt32, Op: sumOf}, Dst: kernel.Bytes(counts), Src: kernel.Bytes(counts)})
	if err := s.make(c); err != nil {
		return false, false, err
	}
	s.relieved = retiring && int(counts[stay]) >= max(s.g.MinReplicas, 1)
	return counts[knowJoiner] > 0, counts[expectJoiner] > 0, nil
}

func oneIf(holds bool) int32 {
	if holds {
		return 1
	}
	return 0
}

func (g *Group) checkSync() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g != g.world:
		return errors.New("only the world group admits joiners")
	case g.open > 0:
		return errors.New("other calls are open: wait for them first")
	}
	return nil
}

func (s *syncing) admit() error {
	c := s.call(syncAdmission)
	c.task.Admits = true
	if err := s.make(c); err != nil {
		return err
	}
	return s.handOver()
}

// handOver gives the state to the members that lack it, from the first that
// has it; if that one dies, from the next.
func (s *syncing) handOver() error {
	for {
		census := s.call(syncCensus)
		blank := make([]bool, len(census.seen.Members))
		blank[census.seen.Rank] = s.blank
		if err := s.or(census, blank); err != nil {
			return err
		}
		var holders, joiners []uint32
		for _, id := range census.ended.Members {
			if blank[slices.Index(census.seen.Members, id)] {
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
// that a joiner allocates between them, where it does not hold up its replica's actor.
func (s *syncing) send(from uint32, joiners []uint32) error {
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
		if slices.Contains(c.ended.Members, id) {
			s.result.Joined = append(s.result.Joined, id)
		}
	}
	if s.blank && s.state != nil {
		if err := guard.Call(func() error { return s.state.UnmarshalBinary(data) }); err != nil {
			return fmt.Errorf("rondo: reading the job's state: %w", err)
		}
	}
	s.blank = false
	s.g.markAdmitted()
	return nil
}

// marshal returns the state that the root of c sends, or has c refused.
func (s *syncing) marshal(c *Call) (data []byte) {
	if !c.isRoot || s.state == nil {
		return nil
	}
	c.fail(guard.Call(func() (err error) {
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
func (s *syncing) handover(from uint32, joiners []uint32) *Call {
	c := s.call(syncHandover)
	c.task.Lenient = true // However long the state takes to marshal, its sender is no straggler.
	c.root = int64(from)
	c.isRoot = from == self(c.seen)
	c.plan = func(c *Call, stage int, routes *actors.Routes, plan *reducers.Plan) error {
		routes = routes.Subset(func(id uint32) bool { return id == from || slices.Contains(joiners, id) })
		return planBroadcast(c, stage, routes, plan)
	}
	return c
}
