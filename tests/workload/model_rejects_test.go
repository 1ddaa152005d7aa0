package workload

import (
	"errors"
	"slices"
	"testing"

	"github.com/rondo-go/rondo"
)

// story is a small history for the model to judge. Replicas 0 and 1 stay to the
// end, and 2 is lost.
type story map[rondo.ID][]entry

var everyone = []rondo.ID{0, 1, 2}

func (s story) began(b beginning, ids ...rondo.ID) story {
	b.callKey = callKey{Index: max(b.Index, 1), Group: "world"}
	if !b.Kind.rooted() {
		b.Root = nobody
	}
	if b.Seen == nil {
		b.Seen = everyone
	}
	for _, id := range ids {
		s[id] = append(s[id], entry{Began: &b})
	}
	return s
}

func (s story) ended(e ending, ids ...rondo.ID) story {
	e.callKey = callKey{Index: max(e.Index, 1), Group: "world"}
	for _, id := range ids {
		s[id] = append(s[id], entry{Ended: &e})
	}
	return s
}

// call has the two survivors make a call that 2 does not.
func (s story) call(index int, b beginning, e ending) story {
	b.Index = index
	e.Index = index
	return s.began(b, 0, 1).ended(e, 0, 1)
}

// withdrew has a replica's worker leave on cancel in the first call.
func (s story) withdrew(id rondo.ID) story {
	s[id] = append(s[id], entry{Withdrew: &callKey{Index: 1, Group: "world"}})
	return s
}

func success(contributors ...rondo.ID) ending {
	return ending{Class: succeeded, Result: rondo.Result{Contributors: contributors}}
}

func (e ending) losing(ids ...rondo.ID) ending {
	e.Lost = ids
	return e
}

func (e ending) withBits(bits uint64) ending {
	e.Bits = bits
	return e
}

func TestTheModelAllowsOnlyWhatIsPromised(t *testing.T) {
	sum := beginning{Kind: allReduce}
	sumOfTwo := beginning{Kind: allReduce, Seen: everyone[:2]}
	send := beginning{Kind: transfer, Seen: []rondo.ID{0, 2}}
	interruptible := beginning{Kind: allReduce, Interruptible: true}
	shards := beginning{Kind: reduceShards}
	for name, c := range map[string]struct {
		story story
		want  error
	}{
		"a redo":                {story{}.call(1, sum, success(0, 1).losing(2)).call(2, sumOfTwo, success(0, 1)), nil},
		"the dead still counts": {story{}.began(sum, 2).call(1, sum, success(0, 1, 2)), nil},
		"the lost saw otherwise": {
			story{}.began(sum, 2).ended(success(0, 1, 2), 2).call(1, sum, success(0, 1)), nil},
		"a lost root":     {story{}.call(1, beginning{Kind: reduce, Root: 2}, ending{Class: rootLost}), nil},
		"a lost receiver": {story{}.began(send, 0).ended(ending{Class: resized}, 0), nil},

		"two outcomes": {
			story{}.began(sum, everyone...).ended(success(0, 1), 0).ended(success(0, 1, 2), 1), errOutcomesDiffer},
		"a message that nobody took": {story{}.began(send, 0).ended(success(0), 0), errFalseSuccess},
		"a message that was taken later": {
			story{}.began(send, 0).ended(success(0), 0).began(beginning{Kind: transfer, At: 1}, 2), errFalseSuccess},
		"a root that never came":        {story{}.call(1, beginning{Kind: reduce, Root: 2}, success(0, 1)), errFalseSuccess},
		"a contributor that never came": {story{}.call(1, sum, success(0, 1, 2)), errFalseSuccess},
		"not all, though required":      {story{}.call(1, beginning{Kind: broadcast, RequireAll: true}, success(0)), errFalseSuccess},
		"a mismatch that passed": {
			story{}.began(beginning{Kind: allReduce, Form: "other"}, 2).call(1, sum, success(0, 1, 2)), errFalseSuccess},
		"a bad argument that passed": {story{}.call(1, beginning{Kind: barrier, Trouble: misuses}, success(0, 1)), errFalseSuccess},
		"a survivor left out":        {story{}.call(1, sum, success(0)), errContributors},
		"a member counted twice":     {story{}.call(1, sum, success(0, 1, 1)), errContributors},

		"a redo without a leaver": {story{}.began(sum, 2).withdrew(2).call(1, sum, success(0, 1)), nil},
		"a leaver that counts":    {story{}.began(sum, 2).withdrew(2).call(1, sum, success(0, 1, 2)), errFalseSuccess},
		"an interruption":         {story{}.call(1, interruptible, ending{Class: interrupted}), nil},
		"interrupted by nobody":   {story{}.call(1, sum, ending{Class: interrupted}), errNoCause},
		"interrupted in part": {
			story{}.began(interruptible, 0, 1).ended(success(0, 1), 0).ended(ending{Class: interrupted}, 1), errOutcomesDiffer},
		"interrupted, and failed elsewhere": {
			story{}.began(interruptible, 0, 1).ended(ending{Class: resized}, 0).ended(ending{Class: interrupted}, 1), errOutcomesDiffer},

		"no redo":                 {story{}.call(1, sum, ending{Class: resized}), errNoCause},
		"a living root lost":      {story{}.call(1, beginning{Kind: reduce}, ending{Class: rootLost}), errNoCause},
		"a mismatch of equals":    {story{}.call(1, sum, ending{Class: mismatched}), errNoCause},
		"cancelled by nobody":     {story{}.call(1, sum, ending{Class: cancelled}), errNoCause},
		"refused with no mistake": {story{}.call(1, sum, ending{Class: refused}), errNoCause},

		"shards that round by the members": {
			story{}.began(shards, 2).call(1, shards, success(0, 1, 2).withBits(1)).call(2, shards, success(0, 1).withBits(2)), errBitsDiffer},
		"a death untold":     {story{}.call(1, sum, success(0, 1)).call(2, sumOfTwo, success(0, 1)), errLosses},
		"a death told twice": {story{}.call(1, sum, success(0, 1).losing(2)).call(2, sumOfTwo, success(0, 1).losing(2)), errLosses},
		"a survivor lost":    {story{}.call(1, sum, success(0, 1).losing(1)), errLosses},
	} {
		broken := newHistory(c.story, slices.Clone(everyone[:2])).judge()
		if got := errors.Join(broken...); !errors.Is(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
