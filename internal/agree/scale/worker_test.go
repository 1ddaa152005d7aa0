package scale

import (
	"time"

	"github.com/rondo-go/rondo/internal/agree"
	pb "github.com/rondo-go/rondo/messages"
)

// worker is the shell around one Machine and its ledgers.
type worker struct {
	job     *job
	id      uint64
	self    *pb.Worker
	machine *agree.Machine
	ledgers []*agree.Ledger

	connections map[uint64]time.Duration // by peer, the time at which each opened
	busyUntil   time.Duration
	frozen      bool
	gone        bool
	spent       expenses
}

// expenses are one worker's since the job's meters were last reset.
type expenses struct {
	messages int           // sent
	records  int           // of groups, in its reports
	bytes    int           // sent and received
	cpu      time.Duration // real time, in its machine and its ledgers
}

// input runs something in the worker at a given time, if the worker still runs then.
func (w *worker) input(when time.Duration, run func()) {
	w.job.at(when, func() {
		if !w.gone && !w.frozen {
			began := time.Now()
			run()
			w.spent.cpu += time.Since(began)
		}
	})
}

func (w *worker) tick() {
	if w.job.now >= w.machine.NextTick() {
		w.machine.Tick(w.job.now)
	}
	w.input(w.job.now+w.machine.TickInterval(), w.tick)
}

// upset asks for a view change if a ledger needs one.
func (w *worker) upset() {
	for _, l := range w.ledgers {
		if l.Upset() {
			w.input(w.job.now, func() { w.machine.Upset(w.job.now, l.Epoch()) })
			return
		}
	}
}

func (w *worker) Pause() {
	var reports []*pb.ReplicaReport
	for _, l := range w.ledgers {
		reports = append(reports, l.Pause())
	}
	w.input(w.job.now, func() { w.machine.Reported(w.job.now, reports) })
}

func (w *worker) Install(d *pb.Decision) {
	if w.ledgers == nil {
		for _, id := range d.GetView().GetMembers()[w.id-1].GetReplicas() {
			w.ledgers = append(w.ledgers, agree.NewLedger(id))
		}
	}
	for _, l := range w.ledgers {
		l.Install(d)
	}
	w.job.installs++
	w.upset()
}

func (w *worker) Stop(err error) {
	if err != nil {
		w.job.t.Fatalf("worker %d stops: %v", w.id, err)
	}
	w.exit()
}

func (*worker) Learn(*pb.Worker)  {}
func (*worker) Completed() uint64 { return 0 }
func (*worker) Started(bool)      {}
func (*worker) Missing([]int)     {}
func (*worker) Joiners(bool)      {}

// call is a call that is under way for as long as no verdict ends it.
type call struct {
	agree.Entry
	team   *agree.Team // of its latest attempt
	failed bool
}

func begin(l *agree.Ledger, group uint64) *call {
	c := &call{}
	c.Entry = agree.Entry{Work: c, Signature: 1}
	l.Begin(l.Log(group), &c.Entry)
	return c
}

func (c *call) Start(team *agree.Team) *pb.Failure {
	c.team = team
	return nil
}

func (c *call) Return(outcome agree.Outcome) { c.failed = outcome.Failure != nil }
func (*call) Describe() string               { return "AllReduce(1048576 float32, sum)" }
func (*call) AppendResult(buf []byte) []byte { return buf }
func (*call) Confirm(*agree.Team)            {}
func (*call) Stop()                          {}
func (*call) Undo()                          {}
func (*call) Adopt([]byte)                   {}
