package workload

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rondo-go/rondo"
)

// membership is a replica's place in a group. With no group, it is its place in the job.
type membership struct {
	id    rondo.ID
	group string
}

// checkLosses checks that each group reports every death once, before its ranks
// close up, and reports nothing else.
func (h *history) checkLosses() (broken []error) {
	left := map[membership]bool{}
	for id, entries := range h.journals {
		for _, e := range entries {
			if e.Leaves || e.Withdrew != nil || e.Closes != "" {
				left[membership{id, e.Closes}] = true
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(h.journals)) {
		l := &losses{clean: h.clean, left: left, seen: map[string][]rondo.ID{}, told: map[membership]bool{}, transfers: map[callKey]bool{}}
		if err := l.follow(h.journals[id], h.trustedSteps(id)); err != nil {
			broken = append(broken, fmt.Errorf("%w to replica %d: %w", errLosses, id, err))
		}
	}
	return broken
}

// losses follows what one replica was told.
type losses struct {
	clean []rondo.ID
	// left are the places that were given up. One that was killed as it left may count as lost or not.
	left map[membership]bool

	seen map[string][]rondo.ID // by group
	told map[membership]bool
	// transfers report the loss of a peer by themselves, and never change ranks.
	transfers map[callKey]bool
}

func (l *losses) follow(entries []entry, steps int) (err error) {
	for _, e := range entries {
		switch {
		case e.Began != nil && e.Began.Step < steps:
			err = l.began(e.Began)
		case e.Ended != nil && e.Ended.Step < steps:
			err = l.ended(e.Ended)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *losses) began(b *beginning) error {
	if b.Kind == transfer {
		l.transfers[b.callKey] = true
		return nil
	}
	for _, id := range l.seen[b.Group] {
		place := membership{id, b.Group}
		if !slices.Contains(b.Seen, id) && !l.told[place] && !l.left[place] && !l.left[membership{id: id}] {
			return fmt.Errorf("%d was gone by call %v, and no call had said so", id, b.callKey)
		}
	}
	l.seen[b.Group] = b.Seen
	return nil
}

func (l *losses) ended(e *ending) error {
	for _, id := range e.Lost {
		switch place := (membership{id, e.Group}); {
		case slices.Contains(l.clean, id):
			return fmt.Errorf("call %v says that %d was lost, which left cleanly", e.callKey, id)
		case l.transfers[e.callKey]:
		case l.told[place]:
			return fmt.Errorf("call %v says again that %d was lost", e.callKey, id)
		default:
			l.told[place] = true
		}
	}
	return nil
}
