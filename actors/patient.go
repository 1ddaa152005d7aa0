package actors

import "context"

type patientKey struct{}

// Patient marks the calls made with a context as ones that are meant to wait
// for as long as it takes, so that they raise no stall warning.
func Patient(ctx context.Context) context.Context {
	return context.WithValue(ctx, patientKey{}, true)
}

func (t *Task) patient() bool { return t.ctx.Value(patientKey{}) != nil }
