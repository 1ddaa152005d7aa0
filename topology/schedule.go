// Package topology describes collective algorithms as data.
//
// A program needs only an [Algorithm], for rondo.Using or rondo.WithAlgorithm.
// The rest is for tools that count or draw what a call sends.
//
// A [Schedule] lists what one rank sends, receives and combines. [Build] makes
// one for any number of ranks, [Check] proves a set of them right by counting
// contributions, and [Choose] picks the algorithm for a call. Nothing here
// touches a network or a clock.
//
// A later release may build other steps, choose another algorithm, and add
// constants and fields. So name the fields in a struct literal, and give a
// switch a default.
package topology

// Schedule is one rank's part in a collective.
//
// The executor cuts every buffer into blocks and runs the schedule once for
// each block, several blocks at a time. A schedule never writes to an input
// and may assume that no two of its buffers overlap. It is immutable.
type Schedule struct {
	// Rounds run in order. The steps of one round run in any order, so none
	// of them writes what another reads or writes. Sends never wait for the
	// receiver, and have read their data when their round ends.
	Rounds [][]Step
	// Parts is the number of equal parts in a block. All ranks agree on it.
	Parts int
	// Widest is the most parts that any rank puts in one message. Each slot of
	// the [Relay] counts as a part.
	Widest int
	// Scratch is the number of scratch buffers that this rank uses.
	Scratch int
	// InPlace says that a schedule with one input and one output is also right
	// if they are the same memory.
	InPlace bool
	// Slots has, for each slot of this rank's [Relay], the rank whose entry goes
	// there. The slot is as long as that entry. In an [AllToAll] any entry may go
	// in any slot, and all slots are as long as the longest entry of any rank.
	Slots []int

	mostSlots, pipeline int // as in its shape
}

// Step is one action on parts of a block. A step with an [Incoming] operand
// first receives a message from Peer.
type Step struct {
	Action Action
	// Peer is the rank at the other end, if the step sends or receives.
	Peer int
	// Seq numbers the messages from one rank to another, from 0.
	Seq int
	// Dst may be the same as A or B. It never overlaps them otherwise.
	Dst, A, B Ref
}

// Receives reports whether the step waits for a message.
func (s *Step) Receives() bool { return s.A.Buffer == Incoming || s.B.Buffer == Incoming }

// Action is what a step does.
type Action uint8

// The actions.
const (
	Send    Action = iota // A goes to Peer
	Copy                  // Dst = A
	Combine               // Dst = A op B
)

// Ref names parts Lo to Hi-1 of the current block of one buffer.
type Ref struct {
	Buffer Buffer
	// Index tells apart the buffers of one kind.
	Index  int
	Lo, Hi int
}

// Buffer is a kind of buffer.
type Buffer uint8

// The kinds of buffer.
const (
	Input    Buffer = iota + 1 // the caller's source
	Output                     // the caller's destination
	Scratch                    // as long as the data being combined
	Incoming                   // the message that the step receives
	Relay                      // entries on their way to other ranks, end to end; Lo and Hi count its slots
)
