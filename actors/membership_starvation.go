package actors

import (
	"fmt"
	"maps"
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// maxStretch bounds how much longer a job waits for a starved worker. At 10 the protocol still gets a tick in every 2/5 of
// the failure timeout, which is often enough to renew a lease of half the timeout.
const maxStretch = 10

// starvation remembers which workers have said that their goroutines wait long to run, and works out how much more patient
// the job must be. It is pure, and belongs to the membership actor.
type starvation struct {
	self    uint64
	timeout time.Duration
	reports map[uint64]starvedReport // The latest of each worker.
}

type starvedReport struct {
	at    time.Duration
	delay time.Duration
}

// age leaves out the time for which the next report may itself have to queue.
func (r starvedReport) age(now time.Duration) time.Duration {
	const longestQueue = 256 * 20 * time.Millisecond // It waits in one processor's queue, which holds 256 goroutines.
	return now - r.at - min(r.delay, longestQueue)
}

func newStarvation(self uint64, timeout time.Duration) *starvation {
	return &starvation{self: self, timeout: timeout, reports: map[uint64]starvedReport{}}
}

func (s *starvation) note(now time.Duration, worker uint64, delay time.Duration) {
	s.reports[worker] = starvedReport{now, delay}
}

// memory is as long as a worker may take to find out that it is no longer in the job.
func (s *starvation) memory() time.Duration { return 4 * s.timeout }

func (s *starvation) forgetOld(now time.Duration) {
	maps.DeleteFunc(s.reports, func(_ uint64, r starvedReport) bool { return r.age(now) >= s.memory() })
}

// stretch returns the factor by which timeouts grow, which is 1 while no member is starved. It adds eight of the worst
// delay to the failure timeout, since a ping and its answer wait for several turns at each end. A report soon lapses,
// so a worker that freezes is treated like any other.
func (s *starvation) stretch(now time.Duration, view *pb.View) float64 {
	_, delay := s.worst(view, func(r starvedReport) bool { return r.age(now) < s.timeout/2 })
	return min(1+8*float64(delay)/float64(s.timeout), maxStretch)
}

// worst returns the member with the longest delay among the reports that count, or nil.
func (s *starvation) worst(view *pb.View, counts func(starvedReport) bool) (worker *pb.Worker, delay time.Duration) {
	if len(s.reports) == 0 {
		return nil, 0
	}
	for _, member := range view.GetMembers() {
		if r := s.reports[member.GetWorker().GetId()]; r.delay > delay && counts(r) {
			worker = member.GetWorker()
			delay = r.delay
		}
	}
	return worker, delay
}

// explain adds starvation to the error of a worker that is out of the job, if it was bad enough to be the cause.
func (s *starvation) explain(err error, view *pb.View) error {
	who := "this worker"
	delay := s.reports[s.self].delay
	if worker, worst := s.worst(view, func(starvedReport) bool { return true }); worst > delay {
		who = "the worker at " + worker.GetAddress()
		delay = worst
	}
	if delay < s.timeout/2 {
		return err
	}
	return fmt.Errorf("%w (%s was too busy to answer: its goroutines waited %v for each turn to run; %s)",
		err, who, delay.Round(time.Millisecond), starvationRemedy)
}

const starvationRemedy = "compute on fewer goroutines at a time, give the process more cores, or raise RONDO_FAILURE_TIMEOUT"
