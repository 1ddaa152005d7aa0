package collective

import (
	"context"
	"errors"
)

// Interrupt asks that the group's calls fail on every member, until each resumes. cause may be nil.
func (g *Group) Interrupt(cause error) error {
	team, err := g.usable()
	if err != nil {
		return err
	}
	var text string
	if cause != nil {
		text = cause.Error()
	}
	g.replica.Interrupt(team.Group, text)
	return context.Cause(g.replica.Context())
}

// Resume is a barrier that ends an interruption. One that is itself interrupted has returned
// nowhere, and every member is about to resume, so it is made again.
func (g *Group) Resume(ctx context.Context, o Options) (Result, error) {
	for {
		c := newCall(ctx, g, resume, o)
		c.barrier()
		c.belowMinimum = true
		c.task.Resumes = true
		if result, err := c.run(); !errors.Is(err, ErrInterrupted) {
			return result, err
		}
	}
}
