package strategy

import (
	"context"

	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/internal/guard"
)

// reader reads one stream ahead of the steps. It keeps what a step was given
// until a later one asks for what follows, since the step may be run again.
type reader[T any] struct {
	opened InputContext
	cancel context.CancelFunc
	chunks chan []T // closes at the end of the stream
	err    error    // set before chunks closes

	buffer []T
	base   int // the place of buffer[0] in the stream
	ended  bool
}

// openReader starts at place from, and keeps up to ahead chunks ready.
func openReader[T any](ctx context.Context, source Source[T], in InputContext, from, chunkSize, ahead int) *reader[T] {
	ctx, cancel := context.WithCancel(ctx)
	r := &reader[T]{opened: in, cancel: cancel, chunks: make(chan []T, ahead), base: from}
	go func() {
		defer close(r.chunks)
		r.err = guard.Apart(func() error { return r.produce(ctx, source, from, chunkSize) })
	}()
	return r
}

func (r *reader[T]) produce(ctx context.Context, source Source[T], skip, chunkSize int) error {
	var chunk []T
	// A step also needs the value after its last, to know if the stream goes on,
	// so the first chunk is that much longer.
	full := chunkSize + 1
	for value, err := range source(ctx, r.opened) {
		if err != nil {
			return err
		}
		if skip > 0 {
			skip--
		} else if chunk = append(chunk, value); len(chunk) == full {
			r.send(ctx, chunk)
			chunk = bulk.Make[T](chunkSize)[:0]
			full = chunkSize
		}
		if ctx.Err() != nil {
			break
		}
	}
	r.send(ctx, chunk)
	return ctx.Err()
}

func (r *reader[T]) send(ctx context.Context, chunk []T) {
	select {
	case r.chunks <- chunk:
	case <-ctx.Done():
	}
}

// read returns up to count values from a place at or after base, and whether
// the stream ends with them.
func (r *reader[T]) read(ctx context.Context, from, count int) (values []T, last bool, err error) {
	for {
		drop := min(from-r.base, len(r.buffer))
		r.buffer, r.base = r.buffer[drop:], r.base+drop
		switch {
		case len(r.buffer) > count:
			return r.buffer[:count], false, nil
		case r.ended:
			return r.buffer, true, r.err
		}
		select {
		case chunk, open := <-r.chunks:
			r.buffer = bulk.Append(r.buffer, chunk)
			r.ended = !open
		case <-ctx.Done():
			return nil, false, ctx.Err()
		}
	}
}

// failed reports whether read has returned the source's error.
func (r *reader[T]) failed() bool { return r.ended && r.err != nil }

// close waits for the source to return, unless giveUp closes.
func (r *reader[T]) close(giveUp <-chan struct{}) {
	r.cancel()
	for open := true; open; {
		select {
		case _, open = <-r.chunks:
		case <-giveUp:
			return
		}
	}
}
