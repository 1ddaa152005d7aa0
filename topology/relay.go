package topology

import (
	"iter"
	"slices"
)

// maxBundle is the most slots in one message. A block shrinks so that the longest message is one chunk, and this keeps it
// from shrinking to a few bytes.
const maxBundle = 256

// relayed is the shape of an algorithm in which a rank has up to so many slots, and sends up to widest of them at once.
func relayed(slots, widest int) shape {
	return shape{parts: 1, widest: min(max(widest, 1), maxBundle), slots: slots}
}

// relay gives this rank a slot for the entry of each of some ranks, and returns them all.
func (b *builder) relay(ranks []int) Ref {
	b.slots = slices.Clone(ranks)
	return Ref{Buffer: Relay, Hi: len(ranks)}
}

// bundles cuts a run of slots into messages.
func (b *builder) bundles(slots Ref) iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		for lo := slots.Lo; lo < slots.Hi; lo += b.widest {
			if !yield(slots.span(lo, min(lo+b.widest, slots.Hi))) {
				return
			}
		}
	}
}

func (b *builder) sendSlots(peer int, slots Ref) {
	for bundle := range b.bundles(slots) {
		b.send(peer, bundle)
	}
}

func (b *builder) receiveSlots(peer int, slots Ref) {
	for bundle := range b.bundles(slots) {
		b.receive(peer, bundle)
	}
}

func (b *builder) absorbSlots(peer int, slots Ref) {
	for bundle := range b.bundles(slots) {
		b.absorb(peer, bundle, bundle)
	}
}

// pack fills every slot with the input for its rank.
func (b *builder) pack(slots Ref) {
	b.reserve(len(b.slots) + spareSteps(len(b.slots)))
	for i, rank := range b.slots {
		b.copy(slots.part(i), b.input(rank))
	}
}

// unpack copies every slot to the output for its rank.
func (b *builder) unpack(slots Ref) {
	b.reserve(len(b.slots))
	for i, rank := range b.slots {
		b.copy(b.output(rank), slots.part(i))
	}
}

// spareSteps is about how many steps it takes to send and receive so many slots.
func spareSteps(slots int) int { return 4*slots/maxBundle + 2*ceilLog2(slots) + 2 }
