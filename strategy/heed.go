package strategy

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/minimum"
)

// noticePoll is how often workers that cannot go on with a step look at their notices again.
const noticePoll = 20 * time.Millisecond

var comparingNotices = rondo.Named("comparing preemption notices")

// betweenSteps admits joiners if this is the place for that, and acts on preemption notices. It returns what the admission did.
func (s *Strategy) betweenSteps(ctx context.Context, door bool) (result rondo.Result, err error) {
	switch n := s.notice; {
	case n != nil && n.left != nil:
		return result, n.left
	case n != nil && (door || !s.joining()):
		return s.heedNotices(ctx, door)
	case door:
		return s.admit(ctx)
	}
	return result, nil
}

// heedNotices returns once the next step can begin, or this worker has left.
func (s *Strategy) heedNotices(ctx context.Context, door bool) (result rondo.Result, err error) {
	step := time.Since(s.notice.stepBegan)
	defer func() { s.notice.stepBegan = time.Now() }()
	for admits := door; ; {
		if admits {
			admitted, err := s.admitUnlessNoticed(ctx)
			if result = s.follow(result, admitted); err != nil {
				return result, err
			}
		}
		own := s.notice.vote(step)
		if door && s.tooFew() {
			own = s.notice.vote(math.MaxInt64) // Nobody knows how long the wait for joiners will last.
		}
		all, compared, err := s.compareNotices(ctx, own)
		result = s.follow(result, compared)
		if err == nil && all.stays && all.leaves {
			err = s.bequeathSums(ctx, own.stays)
		}
		switch {
		case err != nil:
			return result, err
		case !all.stays:
			return result, s.saveAndLeave(ctx)
		case own.leaves:
			return result, s.leave(fmt.Errorf("%w, and the others go on", ErrPreempted))
		case !all.holds && (!door || !s.tooFew()):
			return result, nil
		case all.holds && !all.leaves:
			time.Sleep(noticePoll)
		}
		admits = door && !all.holds
	}
}

func (w *worker) tooFew() bool { return w.groups[0].Size() < w.job.MinReplicas }

// admitUnlessNoticed is admit, but a notice to any worker ends a wait for joiners, which could outlast the grace period.
func (s *Strategy) admitUnlessNoticed(ctx context.Context) (rondo.Result, error) {
	if s.job.MinReplicas <= 1 {
		return s.admit(ctx)
	}
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		for s.notice.came.Load() == nil || !s.tooFew() || s.joining() {
			select {
			case <-time.After(noticePoll):
			case <-waiting.Done():
				return
			}
		}
		cancel()
	}()
	result, err := s.admit(waiting)
	if errors.Is(err, context.Canceled) && ctx.Err() == nil && s.gone() == nil {
		return result, nil
	}
	return result, err
}

// compareNotices returns the job's ballot.
func (s *Strategy) compareNotices(ctx context.Context, own ballot) (all ballot, result rondo.Result, err error) {
	err = gravest(s.each(func(local int) error {
		flags := []bool{own.stays, own.holds, own.leaves}
		compared, err := rondo.AllReduce(minimum.Waive(ctx), s.groups[local], flags, flags, rondo.Or, comparingNotices)
		if local == 0 {
			all = ballot{stays: flags[0], holds: flags[1], leaves: flags[2]}
			result = compared
		}
		return err
	}))
	return all, result, err
}

// saveAndLeave lets the checkpoint take as long as it needs, since the worker may yet be given more time than Grace says.
func (s *Strategy) saveAndLeave(ctx context.Context) error {
	s.notice.stop()
	path := s.notice.checkpoint
	if path == "" {
		return s.leave(fmt.Errorf("%w, as were all", ErrPreempted))
	}
	if err := s.Save(ctx, path); err != nil {
		return err
	}
	return s.leave(fmt.Errorf("%w, as were all, and the job is saved in checkpoint %q", ErrPreempted, path))
}

// leave takes the worker out of the job here, so that nobody waits for what else its function does.
func (s *Strategy) leave(why error) error {
	s.notice.stop()
	if err := gravest(s.each(func(local int) error { return s.groups[local].Close() })); err != nil {
		return err
	}
	s.notice.left = why
	return why
}
