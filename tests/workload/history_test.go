package workload

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/rondo-go/rondo"
)

// history is the journals of a job, sorted by call.
type history struct {
	journals map[rondo.ID][]entry
	clean    []rondo.ID // every other replica was lost
	calls    []*record
}

// record is what all the journals say about one call.
type record struct {
	key   callKey
	began map[rondo.ID]*beginning
	// witnesses are the members that saw the call through, and whose outcome the
	// promises cover. Any other member of the call has died or left.
	witnesses []account
	// closers closed the group while the call was open, and then waited for it.
	closers []account
	// abandoned says that a member closed the group, or left, with the call open.
	abandoned bool
	// withdrawn are the members at which the call ended because their worker left on cancel.
	withdrawn []rondo.ID
}

// account is one member's part in a call.
type account struct {
	id    rondo.ID
	began *beginning
	*ending
}

func newHistory(journals map[rondo.ID][]entry, clean []rondo.ID) *history {
	h := &history{journals: journals, clean: clean}
	records := map[callKey]*record{}
	for _, id := range slices.Sorted(maps.Keys(journals)) {
		open := map[callKey]*record{}
		trusted := h.trustedSteps(id)
		for _, e := range journals[id] {
			switch {
			case e.Began != nil:
				key := e.Began.callKey
				if records[key] == nil {
					records[key] = &record{key: key, began: map[rondo.ID]*beginning{}}
					h.calls = append(h.calls, records[key])
				}
				records[key].began[id] = e.Began
				open[key] = records[key]
			case e.Ended != nil:
				delete(open, e.Ended.callKey)
				if e.Ended.Step < trusted {
					records[e.Ended.callKey].add(id, e.Ended)
				}
			case e.Withdrew != nil:
				if r := open[*e.Withdrew]; r != nil {
					r.withdrawn = append(r.withdrawn, id)
				}
			default:
				for key, r := range open {
					r.abandoned = r.abandoned || e.Leaves || e.Closes == key.Group
				}
			}
		}
	}
	return h
}

func (r *record) add(id rondo.ID, e *ending) {
	if a := (account{id, r.began[id], e}); e.Closed {
		r.closers = append(r.closers, a)
	} else {
		r.witnesses = append(r.witnesses, a)
	}
}

// trustedSteps returns the step below which a replica's outcomes must be the job's.
//
// A replica that is lost may have seen something else for its last calls. But
// once a Sync has returned there, all the others had ended the step before with
// this replica still among them, so that step's outcomes stand.
func (h *history) trustedSteps(id rondo.ID) (steps int) {
	if slices.Contains(h.clean, id) {
		return math.MaxInt
	}
	for _, e := range h.journals[id] {
		if e.Ended != nil && e.Ended.Index == 0 {
			steps = e.Ended.Step
		}
	}
	return steps
}

// stayed reports whether a member saw the call through.
func (r *record) stayed(id rondo.ID) bool {
	return slices.ContainsFunc(r.witnesses, func(a account) bool { return a.id == id })
}

// anyBegan reports whether some member, lost or not, began the call in a certain way.
func (r *record) anyBegan(so func(*beginning) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(r.began)), so)
}

func (r *record) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "call %d of step %d in group %s", r.key.Index, r.key.Step, r.key.Group)
	for _, id := range slices.Sorted(maps.Keys(r.began)) {
		b := r.began[id]
		fmt.Fprintf(&text, "\n%d began %s among %v %s", id, b.Form, b.Seen, b.Trouble)
	}
	for _, a := range slices.Concat(r.witnesses, r.closers) {
		fmt.Fprintf(&text, "\n%d got %s %+v %q, closed %t", a.id, a.Class, a.Result, a.Error, a.Closed)
	}
	return text.String()
}
