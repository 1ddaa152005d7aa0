package harness

import "context"

// Waits are what one replica waits for, at one moment.
type Waits struct {
	Replica uint32
	// Begun counts the calls that the replica has begun in each of its groups, by the group's ID.
	Begun map[uint64]uint64
	// Calls has the oldest open call of each group, and each receive that has no sender yet.
	Calls []OpenCall
	// Contexts are those of all its open calls.
	Contexts []context.Context
}

// An OpenCall is a call that has not returned.
type OpenCall struct {
	// What describes the call and the group in which the program made it.
	What string
	// Group and Number say which call it is. A transfer has a group of its two ends.
	Group, Number uint64
	Signature     uint64
	Members       []uint32
	// AnySender says that the call is not among its group's yet, and waits for any one of the members.
	AnySender bool
}
