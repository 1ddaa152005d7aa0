package agree

import pb "github.com/rondo-go/rondo/messages"

// Team is a group's membership in one epoch. It is immutable.
type Team struct {
	Group   uint64
	Epoch   uint64
	Members []uint32 // replica IDs in rank order
	Rank    int      // of the ledger's own replica
}

// Work is the part of a call that moves data. A Ledger drives it.
type Work interface {
	// Start computes the result among a team, and reports to [Ledger.Computed].
	// It returns a failure instead if this team cannot carry out the call.
	Start(*Team) *pb.Failure
	// Confirm runs the round that tells every member that all hold the result,
	// and reports to [Ledger.Confirmed].
	Confirm(*Team)
	// Stop abandons Start or Confirm. Neither reports afterwards.
	Stop()
	// Undo puts back the input that Start overwrote.
	Undo()
	// AppendResult appends the result of a small call to buf.
	AppendResult(buf []byte) []byte
	// Adopt takes the result of a small call from another member.
	Adopt(result []byte)
	// Describe says in words what the signature stands for.
	Describe() string
	// Return gives the call's outcome to its caller.
	Return(Outcome)
}

// Outcome is how a call ended. It is the same on every member.
type Outcome struct {
	// Team computed the result, or remained when the call failed. It is nil
	// for a cancelled call, which tells nothing about the group.
	Team *Team
	// Lost died since the group's previous call.
	Lost []uint32
	// Failure is nil if the call succeeded.
	Failure *pb.Failure
}

// Entry is one replica's record of one call. The caller fills in the exported
// fields, and the ledger owns it from [Ledger.Begin] until Work.Return.
type Entry struct {
	Work Work
	// Signature is 0 only if Objection is set from the start.
	Signature uint64
	// Small marks a call whose result is worth keeping, and which no member
	// can compute before it has heard, perhaps indirectly, from every other.
	Small bool
	// Admits marks a call that moves no data and ends in a view change, which
	// admits the joiners that wait.
	Admits bool
	// Resumes marks a call that ends the group's interruption at this replica.
	Resumes bool
	// MinSurvivors is how many members must survive a view change for this
	// replica's result to show that the call succeeded. It is 0 if the replica
	// cannot have its result before all whom the call needs have made the call. A
	// sender, which has its result at once, needs both ends of its pair. Work may
	// set it anew for each attempt, before it reports the result.
	MinSurvivors int
	// Objection is why this replica wants the call to fail.
	Objection *pb.Failure

	group    *Log
	number   uint64
	team     *Team // of the present attempt; nil if there is none
	computed bool
	final    bool // no failure can change its result any more
	returned bool
	overdue  int // for how many straggler timeouts it has waited, up to longOverdue
}

// Reset lets an entry that has returned be begun again, with its exported fields as they are.
func (c *Entry) Reset() {
	c.team = nil
	c.computed = false
	c.final = false
	c.returned = false
	c.overdue = 0
}

// Number is the call's place among those of its group.
func (c *Entry) Number() uint64 { return c.number }

// Judged reports whether the call has its outcome, even if it must wait for
// earlier calls before it returns.
func (c *Entry) Judged() bool { return c.returned || c.group.failed[c.number].failure != nil }

// abandon ends the present attempt, if there is one.
func (c *Entry) abandon() {
	if c.team != nil {
		c.Work.Stop()
		c.Work.Undo()
	}
	c.team = nil
	c.computed = false
	c.final = false
}

func (c *Entry) finish(outcome Outcome) {
	if !c.returned {
		c.returned = true
		c.Work.Return(outcome)
	}
}

// cancels reports whether a failure came from a context. Such a call returns
// without waiting for earlier ones, whose contexts may be alive.
func cancels(f *pb.Failure) bool {
	return f.GetCause() == pb.Failure_CAUSE_CANCELED || f.GetCause() == pb.Failure_CAUSE_DEADLINE
}
