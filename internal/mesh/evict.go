package mesh

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rondo-go/rondo/messages"
)

// MaxEvicted is how many replicas one visit may name, so that they fit in a frame of the handshake.
const MaxEvicted = 256

// Evictor is a Listener that can have replicas of its job evicted.
type Evictor interface {
	// Evict returns once they are out, or ctx has ended.
	Evict(ctx context.Context, replicas []uint32) error
}

// Evict has the worker at address evict replicas of its job, and returns once they are out.
func (v Visitor) Evict(ctx context.Context, address string, replicas []uint32) error {
	answer := &messages.EvictionAnswer{}
	ask := terms{purpose: messages.Hello_PURPOSE_EVICTION, eviction: &messages.EvictionRequest{Replicas: replicas}}
	err := v.ask(ctx, address, ask, answer)
	switch {
	case err == nil && answer.GetDone():
		return nil
	case err == nil:
		err = errors.New(answer.GetError())
	case ctx.Err() != nil:
		err = ctx.Err()
	}
	return fmt.Errorf("the worker at %s did not confirm the eviction: %w", address, err)
}

// receiveEviction serves a visitor that has proven the job's secret, and closes its connection.
func (n *node) receiveEviction(ctx context.Context, a *authenticated) {
	conn := a.stream(ctx, nil)
	defer conn.Close()
	evictor, ok := n.listener().(Evictor)
	if !ok {
		return
	}
	answer := &messages.EvictionAnswer{Done: true}
	// It needs no deadline: the job either decides or, having no quorum, stops this worker.
	if err := evictor.Evict(ctx, a.terms.eviction.GetReplicas()); err != nil {
		answer = &messages.EvictionAnswer{Error: strings.ToValidUTF8(err.Error(), "?")}
	}
	n.reply(conn, answer)
}
