// Package reducers holds the reducer actor: one executor that carries out any schedule by exchanging frames.
//
// Its parent, a replica, lends it a [Run] with a [Start] message. The run is the reducer's until it comes back as
// [Finished], until a [Halt] that covers it is answered, or until the reducer restarts or stops.
//
// It serves package rondo, and programs have no use for it.
package reducers

// What a reducer is told.
type (
	// Start is a run to carry out. It is sent as a pointer.
	Start Run
	// Halt ends the runs of some groups where they are.
	Halt struct {
		Serial uint64
		Groups map[uint64]bool
	}
	// Listen says whether the parent wants to hear of frames that belong to no run.
	Listen bool
	// Crash makes the reducer panic, to test its supervision.
	Crash struct{}
)

// What a reducer tells its parent.
type (
	// Finished is a run that has ended, well or with an Err. It is sent as a pointer.
	Finished Run
	// Halted answers the Halt with the same Serial. Nothing touches those runs' buffers afterwards.
	Halted struct{ Serial uint64 }
	// Arrived tells a parent that listens to look in its port's stash.
	Arrived struct{}
	// Restarted says that the reducer has failed. It has dropped its runs, no longer listens, and may have lost a message.
	Restarted struct{}
)

// What a reducer tells itself.
type (
	// poll is always in the mailbox of a reducer that waits and is awake, so that other messages get their turn.
	poll struct{}
	// wake ends its sleep.
	wake struct{}
)
