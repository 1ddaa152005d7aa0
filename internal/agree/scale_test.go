package agree

import (
	"fmt"
	"slices"
	"testing"

	pb "github.com/rondo-go/rondo/messages"
)

// host is a job of one worker, whose view changes take no messages.
type host struct {
	view    *pb.View
	ledgers []*Ledger
	own     archive
	leader  archive
}

func newHost(replicas int) *host {
	h := &host{view: &pb.View{Epoch: 1}}
	world := &pb.Verdict{Group: World, Members: addWorkers(h.view, []*pb.Worker{{Id: 1, Replicas: uint32(replicas)}})}
	for _, id := range world.GetMembers() {
		l := NewLedger(id)
		l.Install(&pb.Decision{View: h.view, Verdicts: []*pb.Verdict{world}})
		h.ledgers = append(h.ledgers, l)
	}
	return h
}

// open makes groups of all the replicas, in reverse order, with IDs from World+1.
func (h *host) open(groups int) {
	members := slices.Clone(h.ledgers[0].Log(World).Team().Members)
	slices.Reverse(members)
	for _, l := range h.ledgers {
		for i := range uint64(groups) {
			l.Open(World+1+i, 0, h.view.GetEpoch(), members)
		}
	}
}

func (h *host) close(group uint64) {
	for _, l := range h.ledgers {
		l.Close(l.Log(group))
	}
}

// changeView returns the report that the leader got, and how many groups it looked at.
func (h *host) changeView() (sent *pb.Report, judged int) {
	report := &pb.Report{}
	for _, l := range h.ledgers {
		report.Replicas = append(report.Replicas, l.Pause())
	}
	h.own.add(report)
	reporter := &reporter{own: &h.own}
	sent = reporter.report(true)
	h.leader.add(sent)
	reports := []*archive{&h.leader}
	fetched := newResults()
	census := takeCensus(h.view, reports, fetched.lists)
	judged = len(census.groupsToJudge())
	for _, lists := range census.listsWanted() {
		fetched.add(reporter.supply(&pb.Results{Lists: lists}))
	}
	d := expand(h.view, census.decide(), &h.own)
	h.view = d.GetView()
	for _, l := range h.ledgers {
		l.Install(d)
	}
	return sent, judged
}

func TestClosingAGroupLooksAtNoOther(t *testing.T) {
	const groups = 300
	h := newHost(2)
	h.open(groups)
	h.changeView()
	for i := range uint64(groups) {
		h.close(World + 1 + i)
		sent, judged := h.changeView()
		if records := len(sent.GetReplicas()[0].GetGroups()); records != 1 || judged != 1 {
			t.Fatalf("closing group %d took %d records of a replica, and a look at %d groups; want 1 of each", i, records, judged)
		}
	}
	h.changeView()
	for name, n := range map[string]int{
		"the ledger": len(h.ledgers[0].groups.logs), "its worker": len(h.own.replicas[0]), "the leader": len(h.leader.replicas[0]),
	} {
		if n > 2 {
			t.Errorf("%s still remembers %d groups", name, n)
		}
	}
}

func TestAReportListsTheMembersOfASmallGroupOnceAndOfALargeOneNever(t *testing.T) {
	for replicas, want := range map[int]int{maxListed: maxListed, 100: 0} {
		h := newHost(replicas)
		h.open(1)
		sent, _ := h.changeView()
		listed := 0
		for _, replica := range sent.GetReplicas() {
			for _, g := range replica.GetGroups() {
				listed += len(g.GetMembers())
			}
		}
		if listed != want {
			t.Errorf("the report lists %d of %d members, want %d", listed, replicas, want)
		}
	}
}

// instant is a small call's Work that moves nothing.
type instant struct{ computing }

func (*instant) AppendResult(buf []byte) []byte { return buf }
func (*instant) Stop()                          {}
func (*instant) Undo()                          {}

// beginCalls opens small calls on the world group of a host's first replica.
func (h *host) beginCalls(n int) []*Entry {
	l := h.ledgers[0]
	calls := make([]*Entry, n)
	for i := range calls {
		calls[i] = &Entry{Work: &instant{}, Signature: 1, Small: true}
		l.Begin(l.Log(World), calls[i])
	}
	return calls
}

func TestReturningACallMovesNoLongQueue(t *testing.T) {
	h := newHost(1)
	calls := h.beginCalls(1000)
	g := h.ledgers[0].Log(World)
	last := &g.open[len(calls)-1]
	for _, c := range calls[:len(calls)-Window] {
		h.ledgers[0].Computed(c)
	}
	if len(g.open) != Window || last != &g.open[Window-1] {
		t.Errorf("%d calls are open, want the last %d, in the memory where they began", len(g.open), Window)
	}
}

func TestCallsMadeOneAtATimeAllocateNothing(t *testing.T) {
	l := newHost(1).ledgers[0]
	work := &quiet{}
	var c Entry
	allocations := testing.AllocsPerRun(100, func() {
		c = Entry{Work: work, Signature: 1, Small: true}
		l.Begin(l.Log(World), &c)
		l.Computed(&c)
	})
	if allocations != 0 || l.Completed() == 0 {
		t.Errorf("%v allocations for each of %d calls", allocations, l.Completed())
	}
}

// quiet is an instant call that does not keep its outcome.
type quiet struct{ instant }

func (*quiet) Return(Outcome) {}

func TestAnObjectionFarBeyondTheWindowIsReported(t *testing.T) {
	h := newHost(1)
	last := h.beginCalls(1000)[999]
	h.ledgers[0].Object(last, &pb.Failure{Cause: pb.Failure_CAUSE_CANCELED})
	sent, _ := h.changeView()
	if open := sent.GetReplicas()[0].GetGroups()[0].GetOpen(); len(open) != Window+1 {
		t.Errorf("the report has %d calls, want the window and one more", len(open))
	}
	if !last.returned || h.ledgers[0].Upset() {
		t.Errorf("returned: %v, still upset: %v", last.returned, h.ledgers[0].Upset())
	}
}

// benchmarkSizes reports the time for each unit, which stays level if the work is linear.
func benchmarkSizes(b *testing.B, unit string, sizes []int, run func(n int)) {
	b.Helper()
	for _, n := range sizes {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				run(n)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/"+unit)
		})
	}
}

func BenchmarkCloseGroups(b *testing.B) {
	benchmarkSizes(b, "group", []int{500, 2000, 8000}, func(n int) {
		h := newHost(2)
		h.open(n)
		for i := range uint64(n) {
			h.close(World + 1 + i)
			h.changeView()
		}
	})
}

// BenchmarkLargeGroup opens and closes a group of all replicas, which then leave.
func BenchmarkLargeGroup(b *testing.B) {
	benchmarkSizes(b, "replica", []int{200, 500, 1000}, func(n int) {
		h := newHost(n)
		h.open(1)
		h.close(World + 1)
		h.changeView()
		for _, l := range h.ledgers {
			l.Leave()
		}
		h.changeView()
	})
}

func BenchmarkOpenCalls(b *testing.B) {
	benchmarkSizes(b, "call", []int{1200, 12000}, func(n int) {
		h := newHost(1)
		for _, c := range h.beginCalls(n) {
			h.ledgers[0].Computed(c)
		}
	})
}
