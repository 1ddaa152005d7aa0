package workload

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/rondo-go/rondo"
)

// The rules that a history may break.
var (
	errOutcomesDiffer = errors.New("survivors got different outcomes")
	errFalseSuccess   = errors.New("a call succeeded that must have failed")
	errContributors   = errors.New("the contributors are wrong")
	errNoCause        = errors.New("a call failed without cause")
	errBitsDiffer     = errors.New("the same call gave other bits before")
	errLosses         = errors.New("losses were reported wrongly")
)

// judge returns all that the promises do not allow. The data is not its concern,
// since each worker has checked that against the contributors.
func (h *history) judge() (broken []error) {
	bits := map[string]uint64{}
	for _, r := range h.calls {
		if len(r.witnesses) == 0 {
			continue
		}
		if err := r.check(bits); err != nil {
			broken = append(broken, fmt.Errorf("%w: %v", err, r))
		}
	}
	return append(broken, h.checkLosses()...)
}

func (r *record) check(bits map[string]uint64) error {
	return cmp.Or(r.checkAgreement(), r.checkOutcome(), r.checkBits(bits))
}

// typical returns a witness that was a member when the call began, if there is one.
func (r *record) typical() account {
	return r.witnesses[max(0, slices.IndexFunc(r.witnesses, func(a account) bool { return a.began.Seen != nil }))]
}

func (r *record) checkAgreement() error {
	first := r.typical()
	for _, a := range r.witnesses {
		same := a.Class == first.Class && a.Error == first.Error && a.Bits == first.Bits && slices.Equal(a.Contributors, first.Contributors)
		// A joiner's first result leaves out what happened before it was admitted.
		// And the calls before a Resume may have told only some members of a loss.
		if a.began.Seen != nil && a.began.Kind != resume {
			same = same && slices.Equal(a.began.Seen, first.began.Seen) && slices.Equal(a.Lost, first.Lost) && slices.Equal(a.Joined, first.Joined)
		}
		if !same || a.Epoch != first.Epoch {
			return fmt.Errorf("%w, %d and %d", errOutcomesDiffer, first.id, a.id)
		}
	}
	for _, a := range r.closers {
		if (a.Class == succeeded) != (first.Class == succeeded) {
			return fmt.Errorf("%w, %d and %d", errOutcomesDiffer, first.id, a.id)
		}
	}
	return nil
}

func (r *record) checkOutcome() error {
	a := r.typical()
	switch {
	case a.Class == succeeded:
		return cmp.Or(r.checkSuccess(a), r.checkContributors(a))
	case len(a.Contributors) > 0:
		return fmt.Errorf("%w, since a call that failed has none", errContributors)
	case !r.explains(a.Class):
		return errNoCause
	}
	return nil
}

// checkSuccess checks that all whom the call needs had made that very call by
// the time it first returned.
func (r *record) checkSuccess(a account) error {
	needed := slices.Clone(a.Contributors)
	if a.began.Root != nobody {
		needed = append(needed, a.began.Root)
	}
	if a.began.RequireAll || a.began.Kind.needsAll() {
		needed = append(needed, a.began.Seen...)
	}
	returned := a.At
	for _, w := range r.witnesses {
		needed = append(needed, w.id)
		returned = min(returned, w.At)
	}
	for _, id := range needed {
		switch b := r.began[id]; {
		case !slices.Contains(a.began.Seen, id): // It is a joiner.
		case slices.Contains(r.withdrawn, id) && (slices.Contains(a.Contributors, id) || a.began.Kind == transfer):
			return fmt.Errorf("%w, since %d had withdrawn from it", errFalseSuccess, id)
		case b == nil || b.At > returned:
			return fmt.Errorf("%w, since %d had not made it", errFalseSuccess, id)
		case b.Form != a.began.Form:
			return fmt.Errorf("%w, since %d made another call", errFalseSuccess, id)
		case b.Trouble.certain():
			return fmt.Errorf("%w, since %d %s", errFalseSuccess, id, b.Trouble)
		}
	}
	return nil
}

// checkContributors wants every witness, once and in rank order, and leaves
// open whether a member that went still counts.
func (r *record) checkContributors(a account) error {
	if a.began.Seen == nil {
		return nil // Only joiners are left to tell, and they cannot know.
	}
	want := slices.DeleteFunc(slices.Concat(a.began.Seen, a.Joined), func(id rondo.ID) bool {
		return !r.stayed(id) && !slices.Contains(a.Contributors, id)
	})
	if a.began.Kind.fromRoot() {
		want = []rondo.ID{a.began.Root}
	}
	if !slices.Equal(a.Contributors, want) {
		return fmt.Errorf("%w, and should be %v", errContributors, want)
	}
	return nil
}

// explains reports whether something happened that may fail the call with such an error.
func (r *record) explains(c class) bool {
	gone := func(id rondo.ID) bool { return id != nobody && !r.stayed(id) }
	return c == refused && r.abandoned || r.anyBegan(func(b *beginning) bool {
		switch c {
		case mismatched:
			return b.Form != r.typical().began.Form
		case interrupted:
			return b.Interruptible
		case rootLost:
			return b.Kind != transfer && gone(b.Root)
		case resized:
			return (b.RequireAll || b.Restricted || b.Kind.needsAll()) && slices.ContainsFunc(b.Seen, gone)
		}
		return causes[b.Trouble] == c
	})
}

// checkBits compares a rounded result with earlier ones of the same form, whose
// inputs were the same. For shards not even the members matter.
func (r *record) checkBits(earlier map[string]uint64) error {
	a := r.typical()
	if a.Bits == 0 {
		return nil
	}
	key := a.began.Form
	if a.began.Kind != reduceShards {
		key += fmt.Sprint(a.Contributors)
	}
	if earlier[key] = cmp.Or(earlier[key], a.Bits); earlier[key] != a.Bits {
		return errBitsDiffer
	}
	return nil
}
