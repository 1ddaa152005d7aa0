package actors

import (
	"slices"

	"github.com/rondo-go/rondo/internal/agree"
	pb "github.com/rondo-go/rondo/messages"
	"github.com/rondo-go/rondo/reducers"
)

// What a replica is told of view changes.
type (
	// decision is the next one, with its view indexed. All of a worker's replicas read the same.
	decision struct {
		*pb.Decision
		roster *roster
		judged map[uint64]bool // The groups that have a verdict.
	}
	// linkBroken says that frames to or from a worker may have been lost.
	linkBroken struct {
		worker uint64
		cause  error
	}
	// redoAll follows a failure of the reducer.
	redoAll struct{}
)

// halting is a decision that waits for the reducer to let go of the runs which it will undo.
type halting struct {
	decision *decision // Nil if none waits.
	serial   uint64    // Of the latest Halt.
	deferred []any     // The actor's messages that came after the decision.
}

func (h *halting) covers(group uint64) bool { return h.decision != nil && h.decision.judged[group] }

func (h *halting) defers(message any) bool {
	if h.decision != nil {
		h.deferred = append(h.deferred, message)
	}
	return h.decision != nil
}

func (r *replicaActor) pause() {
	reply := replicaPaused{index: r.index}
	if r.ledger != nil {
		reply.report = r.ledger.Pause()
		reply.report.HeldUp = r.heldUp()
	}
	r.tellWorker(reply)
}

func (r *replicaActor) halt(d *decision) {
	r.halting.decision = d
	r.halting.serial++
	r.reducer.Pass(reducers.Halt{Serial: r.halting.serial, Groups: d.judged})
}

func (r *replicaActor) halted(serial uint64) {
	if r.err != nil || r.halting.decision == nil || serial != r.halting.serial {
		return
	}
	d, deferred := r.halting.decision, r.halting.deferred
	r.halting = halting{serial: serial}
	r.install(d)
	for _, message := range deferred {
		r.handle(message)
	}
}

func (r *replicaActor) install(d *decision) {
	r.roster = d.roster
	if r.ledger == nil {
		r.id = d.roster.self.GetFirstReplica() + uint32(r.index)
		r.ledger = agree.NewLedger(r.id)
	}
	r.ledger.Install(d.Decision)
	if log := r.ledger.Log(agree.World); r.world == nil && log != nil {
		r.groups[agree.World] = &group{owner: r, log: log}
		r.world = log.Team()
		close(r.admitted)
	}
	r.port.Sweep(r.stale)
	r.forgetClosed()
	r.matchAfter(d.Decision)
	if !r.groups[agree.World].usable() {
		r.end(errLeft)
	}
	r.obeyEvictions(d.Decision)
	r.publish()
}

// redoWhere asks for a new epoch in the groups that have a member for which pick holds.
func (r *replicaActor) redoWhere(pick func(replica uint32) bool) {
	if r.ledger == nil {
		return
	}
	for _, log := range r.ledger.Logs() {
		if slices.ContainsFunc(log.Team().Members, pick) {
			r.ledger.Spoil(log)
		}
	}
}
