package parts

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/internal/collective"
)

// A phase is what a round is for. Members that are in different phases have fallen out of step.
type phase uint8

const (
	phaseMeet phase = iota
	phaseStep
	phaseCommit
	phaseFinalCommit
	phaseRepair
	phaseLoad
	phaseSave
	phaseVisit
	phaseEnd
	// phaseFault carries the text of an error. It may come in place of any other.
	phaseFault
)

// Each entry of a round begins with its phase, and then a note of 8 bytes whose meaning depends on the phase.
const (
	noteOffset = 1
	headerSize = noteOffset + 8
)

// exchange carries all that the members say to each other, in rounds. Each round is the same call, an all-to-all of bytes,
// so a member can announce a fault whichever round the others have come to. A round either reaches all survivors or none.
type exchange struct {
	ctx  context.Context
	g    *rondo.Group
	core *collective.Group

	members []rondo.ID // Those among whom the parts are shared out.
	rank    int
	// out has this member's entry for each rank, to which the caller appends between open and send.
	out [][]byte
	in  [][]byte
}

func newExchange(ctx context.Context, g *rondo.Group) *exchange {
	return &exchange{ctx: ctx, g: g, core: collective.Of(g)}
}

// adopt takes the group's present members.
func (x *exchange) adopt() {
	x.members = x.g.Members()
	x.rank = x.g.Rank()
	x.out = make([][]byte, len(x.members))
	x.in = make([][]byte, len(x.members))
}

// open begins a round, with an empty entry for each member.
func (x *exchange) open() {
	for rank := range x.out {
		x.out[rank] = append(x.out[rank][:0], make([]byte, headerSize)...)
	}
}

// send makes the round. It returns errRegroup if a member has gone, and a failure if one has announced a fault.
func (x *exchange) send(p phase, note int) error { return x.sendEntries(p, note, x.out) }

// sendEntries is send for a list made from those of x.out, in which one may stand for several ranks.
func (x *exchange) sendEntries(p phase, note int, entries [][]byte) error {
	if x.g.Size() != len(x.members) {
		return errRegroup
	}
	for _, entry := range entries {
		entry[0] = byte(p)
		binary.LittleEndian.PutUint64(entry[noteOffset:], uint64(note))
	}
	_, err := rondo.AllToAll(x.ctx, x.g, x.in, entries, rondo.Named("parts"))
	switch {
	case errors.Is(err, rondo.ErrResized) && x.g.Size() < len(x.members):
		return errRegroup
	case err != nil:
		return err
	}
	return x.checkPhases(p)
}

func (x *exchange) checkPhases(p phase) error {
	if slices.ContainsFunc(x.in, func(entry []byte) bool { return len(entry) < headerSize }) {
		return fmt.Errorf("parts: %w", malformed("header"))
	}
	for rank, entry := range x.in {
		if phase(entry[0]) == phaseFault {
			return &failure{text: string(x.body(rank)), invalid: x.note(rank) != 0}
		}
	}
	if slices.ContainsFunc(x.in, func(entry []byte) bool { return phase(entry[0]) != p }) {
		return fmt.Errorf("%w: some members ended the program where others went on: Done may depend on its arguments only", rondo.ErrMismatch)
	}
	return nil
}

// note returns the note that a rank sent in the last round.
func (x *exchange) note(rank int) int {
	return int(binary.LittleEndian.Uint64(x.in[rank][noteOffset:]))
}

// body returns what a rank sent in the last round. It is valid until the next.
func (x *exchange) body(rank int) []byte { return x.in[rank][headerSize:] }

// share makes a round that gives every member the same body.
func (x *exchange) share(p phase, note int, body []byte) error {
	x.open()
	x.out[0] = bulk.Append(x.out[0], body)
	return x.sendEntries(p, note, slices.Repeat(x.out[:1], len(x.out)))
}

// persist is share among whoever remains.
func (x *exchange) persist(p phase, note int, body []byte) error {
	for {
		x.adopt()
		if err := x.share(p, note, body); !errors.Is(err, errRegroup) {
			return err
		}
	}
}

// fault marks an error as known to this member only. The others must have a round ahead of them, before their next Sync
// and before they return.
func (x *exchange) fault(cause error) *ownFault { return &ownFault{replica: x.g.ID(), cause: cause} }

// announce tells the others of a fault, and returns the error that all of them get. If the context has ended, the round
// fails as any call then does, and the fault stays untold: it was most likely caused by that.
func (x *exchange) announce(own *ownFault) error {
	if x.g.Rank() < 0 {
		return own // A joiner that has not been admitted has nobody to tell.
	}
	invalid := 0
	if errors.Is(own, rondo.ErrInvalid) {
		invalid = 1
	}
	err := x.persist(phaseFault, invalid, []byte(own.Error()))
	if announced, ok := errors.AsType[*failure](err); ok {
		announced.local = own.cause
	}
	return err
}
