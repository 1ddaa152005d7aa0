package parts

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/rondo-go/rondo"
)

// record describes the last commit. It is the same on every member, and is all that a joiner is handed when it is admitted.
type record struct {
	Terms terms
	Step  int
	Total []byte
	Final bool // Done has returned true.
	Saved int  // The step of the last commit that went to the file, or -1.
	// Holders lists, for each part, the members that have its copy, with its owner first. It is nil before the first commit.
	Holders [][]rondo.ID
}

func (r *record) committed() bool { return r.Holders != nil }

func (r *record) MarshalBinary() ([]byte, error) { return json.Marshal(r) }

// UnmarshalBinary refuses the record of a job whose program differs from this member's.
func (r *record) UnmarshalBinary(data []byte) error {
	var theirs record
	if err := json.Unmarshal(data, &theirs); err != nil || theirs.Terms.Parts == 0 || len(theirs.Holders) != theirs.Terms.Parts {
		return fmt.Errorf("%w: the job is not in parts.Run: start this worker with the job's program", rondo.ErrMismatch)
	}
	if theirs.Terms != r.Terms {
		return fmt.Errorf("%w: this joiner's program differs from the job's: %s", rondo.ErrMismatch, difference(r.Terms, theirs.Terms))
	}
	*r = theirs
	return nil
}

// difference names the first field in which two structs differ.
func difference[V comparable](a, b V) string {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[V]()) {
		first := reflect.ValueOf(a).FieldByIndex(field.Index)
		second := reflect.ValueOf(b).FieldByIndex(field.Index)
		if !field.Anonymous && !first.Equal(second) {
			return fmt.Sprintf("%s is %#v against %#v", field.Name, first, second)
		}
	}
	return "nothing"
}
