package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/rondo-go/rondo/internal/agree"
	pb "github.com/rondo-go/rondo/messages"
)

// replica is the shell around one Ledger.
type replica struct {
	s      *world
	w      *worker
	id     uint32
	ledger *agree.Ledger
	inbox  []func() // from the machine, in order
	asked  uint64   // the last epoch in which it asked for a view change

	main    *thread
	threads int // those that have not ended

	opened      []*thread         // all that have a group
	generations map[uint64]uint64 // by group

	withdrawn bool
	quitting  bool // it has asked to leave some group
	leaving   bool
	left      bool // cleanly
	over      bool // its ledger takes no more input
}

func (s *world) newReplica(w *worker, id uint32) *replica {
	r := &replica{s: s, w: w, id: id, ledger: agree.NewLedger(id), generations: map[uint64]uint64{}}
	s.byID[id] = append(s.byID[id], r)
	return r
}

func (r *replica) String() string { return fmt.Sprintf("%v/r%d", r.w, r.id) }

func (r *replica) enqueue(input func()) {
	r.inbox = append(r.inbox, input)
	r.s.after(r.s.latency(), r.w, func() {
		next := r.inbox[0]
		r.inbox = r.inbox[1:]
		next()
		r.afterInput()
	})
}

// afterInput follows every input to the ledger.
func (r *replica) afterInput() {
	if !r.over && r.ledger.Upset() && r.asked != r.ledger.Epoch() {
		r.asked = r.ledger.Epoch()
		r.w.upset(r.asked)
	}
}

func (r *replica) install(d *pb.Decision) {
	if r.over {
		listed := func(m *pb.Member) bool { return slices.Contains(m.GetReplicas(), r.id) }
		if slices.ContainsFunc(d.GetView().GetMembers(), listed) {
			r.w.upset(d.GetView().GetEpoch())
		}
		return
	}
	r.noteInterruptions(d)
	r.ledger.Install(d)
	r.restartThreads(d)
	if r.main == nil {
		if r.ledger.Log(agree.World) == nil {
			r.s.fail("one job", "%v is in the view and not in the world group", r)
			return
		}
		r.main = r.newMain(d)
		if d.GetView().GetEpoch() > 1 {
			r.begin()
		}
	}
	if r.main.group.Closed() {
		if !r.leaving {
			r.s.fail("no eviction without cause", "%v is dropped from its worker", r)
		}
		r.left = true
		r.abandon()
	}
	r.obeyEvictions(d)
}

func (r *replica) begin() {
	if r.main != nil {
		r.main.wake()
	}
}

// leave leaves the job, whatever calls are open.
func (r *replica) leave() {
	if !r.over && !r.leaving && r.main != nil {
		r.s.log("%v leaves", r)
		r.leaving, r.quitting = true, true
		r.ledger.Leave()
		r.afterInput()
	}
}

// linger keeps the replica in the job for a time, as one more thread would.
func (r *replica) linger(d time.Duration) {
	r.threads++
	r.s.after(d, r.w, func() {
		if r.threads--; r.threads == 0 {
			r.leave()
		}
	})
}

// kill loses the replica while its worker lives on.
func (r *replica) kill() {
	if !r.over {
		r.s.log("%v is killed", r)
		r.abandon()
		r.w.upset(r.w.view.GetEpoch())
	}
}

func (r *replica) abandon() {
	if r.over {
		return
	}
	r.over = true
	for _, c := range r.ledger.Abandon() {
		k := c.Work.(*work)
		k.checkIntact()
		if r.left && !r.withdrawn {
			r.s.fail("no silent hang", "%v never returned, though its replica left cleanly", k)
		}
	}
}

// spoil spoils the groups that have a member on a worker.
func (r *replica) spoil(peer *worker) {
	if r.over {
		return
	}
	for _, g := range r.ledger.Logs() {
		if slices.ContainsFunc(peer.replicas, func(p *replica) bool { return slices.Contains(g.Team().Members, p.id) }) {
			r.ledger.Spoil(g)
		}
	}
	r.afterInput()
}
