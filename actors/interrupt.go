package actors

import (
	"fmt"
	"slices"

	pb "github.com/rondo-go/rondo/messages"
)

// interrupt asks a replica to have one of its groups interrupted.
type interrupt struct {
	group uint64
	cause string
}

// Interrupt asks that a group be interrupted, and does not wait for that. The cause may be empty.
func (r *Replica) Interrupt(group uint64, cause string) { r.address.Send(interrupt{group, cause}) }

func (r *replicaActor) interrupt(msg interrupt) {
	g := r.groups[msg.group]
	// The calls of a replica that withdraws fail for a reason that is no concern of the others.
	if r.withdraws() || r.leaving || !g.usable() {
		return
	}
	text := fmt.Sprintf("replica %d interrupted the group, and every member must call Resume", r.id)
	if msg.cause != "" {
		text += ": " + msg.cause
	}
	r.ledger.Interrupt(g.log, &pb.Failure{Cause: pb.Failure_CAUSE_INTERRUPTED, Replica: r.id, Text: text})
}

// matchAfter reviews the receives that wait outside the ledger, once a decision is installed. After an interruption that
// cannot be put off, since the caller's next message may be the one that resumes.
func (r *replicaActor) matchAfter(d *pb.Decision) {
	if slices.ContainsFunc(d.GetVerdicts(), func(v *pb.Verdict) bool { return v.GetInterruption() != nil }) {
		r.matchAll()
	} else {
		r.matchSoon()
	}
}
