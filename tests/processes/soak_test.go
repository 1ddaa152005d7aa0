package processes_test

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/tests/internal/scale"
	"github.com/rondo-go/rondo/tests/internal/tally"
)

var soakSeed = flag.Uint64("soak-seed", 1, "the seed of the schedule in TestProcessSoak")

const soakSize = 5

// soak strikes a job of five, waits for the survivors, and replaces the rest.
type soak struct {
	*rand.Rand
	t       *testing.T
	job     *procs.Job
	members []tally.Member
	victims []tally.Member // Of the round under way.

	kills, freezes, pauses int
}

func TestProcessSoak(t *testing.T) {
	kills := 8
	if *scale.Long {
		kills = 334
	}
	for i, transport := range jobs.Transports() {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			t.Log("seed", *soakSeed)
			job := procs.StartJob(t, soakSize, tally.Worker.With("-longest", "65536"), "RONDO_TRANSPORT="+transport, "RONDO_CHUNK_SIZE=32768")
			s := &soak{Rand: rand.New(rand.NewPCG(*soakSeed, uint64(i))), t: t, job: job, members: tally.Admitted(job.Workers...)}
			for round := 0; s.kills < kills; round++ {
				s.round(round)
			}
			steps := tally.Finish(t, s.members)
			t.Logf("%d kills, %d freezes, %d pauses, %d steps checked", s.kills, s.freezes, s.pauses, steps)
		})
	}
}

func (s *soak) round(number int) {
	faults := []func(){s.killOne, s.killDuringRecovery, s.killMany, s.killDuringPause, s.killJoiner}
	fault := faults[s.IntN(len(faults))]
	if number%25 == 1 { // It takes the whole failure timeout.
		fault = s.freeze
	}
	s.victims = nil
	s.dawdle()
	fault()
	tally.GoOn(s.t, s.members, s.victims...)
	for len(s.members) < soakSize {
		s.members = append(s.members, tally.Admitted(s.startReplacement())...)
	}
	tally.GoOn(s.t, s.members)
}

// dawdle moves the next fault to some other point of a call or of a recovery.
func (s *soak) dawdle() { time.Sleep(time.Duration(s.IntN(1<<s.IntN(15))) * time.Microsecond) }

// victim takes rank 0, which leads recovery, more often than any other.
func (s *soak) victim() tally.Member {
	i := max(0, s.IntN(len(s.members)+1)-1)
	victim := s.members[i]
	s.members, s.victims = slices.Delete(s.members, i, i+1), append(s.victims, victim)
	return victim
}

func (s *soak) killOne() {
	s.victim().Signal(syscall.SIGKILL)
	s.kills++
}

func (s *soak) killDuringRecovery() {
	s.killOne()
	s.dawdle()
	s.killOne()
}

// killMany kills up to all but one at once.
func (s *soak) killMany() {
	for range 2 + s.IntN(len(s.members)-2) {
		s.killOne()
	}
}

// killDuringPause stops a member for much less than the failure timeout.
func (s *soak) killDuringPause() {
	paused := s.members[s.IntN(len(s.members))]
	paused.Stop()
	s.pauses++
	s.dawdle()
	s.killOne()
	time.Sleep(time.Duration(s.IntN(200)) * time.Millisecond)
	paused.Continue()
}

// killJoiner kills a worker that has found the job, and may be in it or not.
func (s *soak) killJoiner() {
	joiner := s.startReplacement()
	joiner.Await(`^started$`)
	s.dawdle()
	joiner.Kill()
	s.kills++
	// A second joiner is admitted no sooner than the first, so by then the
	// first is lost or was never there. It takes the place of a member.
	s.members = append(s.members, tally.Admitted(s.startReplacement())...)
	for _, lost := range tally.Losses(s.members) {
		if len(lost) > 1 || len(lost) == 1 && slices.Contains(tally.IDs(s.members), lost[0]) {
			s.t.Fatalf("one joiner was killed, and %v were lost", lost)
		}
	}
	s.killOne()
}

func (s *soak) freeze() {
	frozen := s.victim()
	frozen.Stop()
	s.freezes++
	tally.GoOn(s.t, s.members, frozen)
	s.victims = nil
	frozen.Continue()
	frozen.IsOut(s.t, s.members)
}

// startReplacement starts a joiner, or restarts a founder at its old address.
func (s *soak) startReplacement() *procs.Process {
	var living []string
	for _, m := range s.members {
		living = append(living, m.Address)
	}
	join := "RONDO_JOIN=" + strings.Join(living, ",")
	rank := s.IntN(soakSize)
	if s.IntN(2) == 0 || slices.Contains(living, s.job.Addresses[rank]) {
		return s.job.StartJoiner(join)
	}
	for _, p := range s.job.Workers {
		if p.Address == s.job.Addresses[rank] {
			p.Wait() // It must have let go of the port.
		}
	}
	return s.job.StartFounder(rank, join)
}
