package actors

import (
	"errors"
	"fmt"
)

// leaveOnCancelHint ends the failure of a call that was cancelled along with its worker's context.
const leaveOnCancelHint = "; if its worker is shutting down, WithLeaveOnCancel lets the others go on without it"

// Withdraws reports whether the worker is leaving, or has left, because its context has ended.
func (w *Worker) Withdraws() bool { return w.LeaveOnCancel && w.ctx.Err() != nil }

// withdraws begins the replica's withdrawal if that is due, and reports whether it is under way. A call may see the end of
// its context before the worker has passed the news on, so whatever would make a call fail asks here first.
func (r *replicaActor) withdraws() bool {
	if r.withdrawn || r.leaving || !r.w.Withdraws() {
		return r.withdrawn
	}
	r.withdrawn = true
	r.leaving = true
	if r.ledger == nil {
		r.end(errLeft)
		return true
	}
	r.ledger.Withdraw()
	r.matchSoon()
	return true
}

// explainEnd adds the context's error to that of a replica which has withdrawn.
func (r *replicaActor) explainEnd(err error) error {
	if r.withdrawn && errors.Is(err, errLeft) {
		return fmt.Errorf("%w: %w", err, r.w.ctx.Err())
	}
	return err
}
