package strategy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/collective"
)

// maxDifferences bounds how many differences one error lists.
const maxDifferences = 8

// terms are what a joiner must have in common with the job. They are keyed by
// their subject in words, such as `variable "w"`.
type terms map[string]term

// term describes one variable, one dataset or the program.
type term struct {
	Properties map[string]string `json:"properties"`
	// Late marks a dataset that was made after the place where joiners wait, so
	// that a joiner cannot have made it yet.
	Late bool `json:"late,omitempty"`
}

// terms includes the job's late datasets that this worker has yet to make, so
// that it holds later joiners to them too.
func (s *Strategy) terms() terms {
	all := terms{}
	maps.Copy(all, s.jobTerms)
	place := "Sync"
	if *s.door != "" {
		place = fmt.Sprintf("the steps of dataset %q", *s.door)
	}
	all["the program"] = term{Properties: map[string]string{"place that admits joiners": place, "use of Preemption": fmt.Sprint(s.notice != nil)}}
	for name, v := range s.variables {
		if !v.lazy { // A joiner is given those, and need not have made them.
			all[fmt.Sprintf("variable %q", name)] = v.term()
		}
	}
	for _, in := range s.inputs {
		all[in.subject()] = in.term()
	}
	return all
}

func (v *variable) term() term {
	return term{Properties: map[string]string{
		"type":             v.copies[0].DType().String(),
		"shape":            fmt.Sprint(v.copies[0].Shape()),
		"kind":             v.kind(),
		"Trainable option": fmt.Sprint(v.isTrainable()),
	}}
}

func (in *input) subject() string { return fmt.Sprintf("dataset %q", in.name) }

// term leaves out Prefetch and FetchToHost, which concern one worker only.
func (in *input) term() term {
	properties := map[string]string{"kind": string(in.kind), "number of epochs": fmt.Sprint(in.epochs)}
	if in.kind != pipelinesInput {
		properties["global batch"] = fmt.Sprint(in.globalBatch)
	}
	properties["use of SpanEpochs"] = fmt.Sprint(in.spansEpochs)
	properties["use of DropRemainder"] = fmt.Sprint(in.dropsRemainder)
	if in.kind == sliceInput {
		properties["length"] = fmt.Sprint(in.length)
		properties["Shuffle seed"] = "none"
	}
	if in.seed != nil {
		properties["Shuffle seed"] = fmt.Sprint(*in.seed)
	}
	return term{Properties: properties, Late: in.late}
}

// checkAgainst returns an error that says how a joiner's terms differ from the job's.
func (own terms) checkAgainst(job terms) error {
	var differences []string
	for subject, theirs := range job {
		if ours, made := own[subject]; made {
			differences = append(differences, ours.differences(subject, theirs)...)
		} else if !theirs.Late {
			differences = append(differences, fmt.Sprintf("the job has %s, which this worker has not made", subject))
		}
	}
	for subject := range own {
		if _, made := job[subject]; !made {
			differences = append(differences, fmt.Sprintf("this worker has %s, which the job has not made", subject))
		}
	}
	return misfit(differences...)
}

// differences skips a property that only one side has, since the kinds then differ.
func (t term) differences(subject string, job term) (found []string) {
	for property, ours := range t.Properties {
		if theirs, both := job.Properties[property]; both && ours != theirs {
			found = append(found, fmt.Sprintf("in %s, the %s is %s here and %s in the job", subject, property, ours, theirs))
		}
	}
	return found
}

// misfit returns nil if there are no differences.
func misfit(differences ...string) error {
	if len(differences) == 0 {
		return nil
	}
	slices.Sort(differences)
	if more := len(differences) - maxDifferences; more > 0 {
		differences = append(differences[:maxDifferences], fmt.Sprintf("and %d more", more))
	}
	return fmt.Errorf("strategy: this joiner does not match the job: %s: start it with the job's program, data and settings, "+
		"and make all variables and datasets before the first step", strings.Join(differences, "; "))
}

// withdraw takes a joiner that proves unfit during a step out of the job. The
// others see a death, so they redo the step without it and get no error.
func (w *worker) withdraw(why error) error {
	err := fmt.Errorf("%w: %w", rondo.ErrEvicted, why)
	for _, g := range slices.Backward(w.groups) {
		collective.Of(g).Replica().Lose(err)
	}
	return err
}
