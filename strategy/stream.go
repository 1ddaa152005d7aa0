package strategy

import "context"

// stream is a dataset's open reader. It outlasts a call of [Steps], because the
// reader is ahead of the steps: closing it would drop values that a source which
// can be read only once cannot give again.
type stream[T any] struct {
	source Source[T]
	reader *reader[T] // nil if none is open
	// impatient closes when the context of the latest read ends. From then on
	// nobody waits for a source to return.
	impatient <-chan struct{}
}

// read returns a span of one of the source's streams, and whether that ends with it.
func (s *stream[T]) read(ctx context.Context, wanted InputContext, own span, chunkSize, ahead int) (values []T, last bool, err error) {
	s.impatient = ctx.Done()
	if s.reader == nil || s.reader.opened != wanted || own.from < s.reader.base {
		s.close()
		s.reader = openReader(context.WithoutCancel(ctx), s.source, wanted, own.from, chunkSize, ahead)
	}
	return s.reader.read(ctx, own.from, own.count)
}

// resumable reports whether the reader is still of use in the given epoch.
func (s *stream[T]) resumable(epoch int) bool {
	return s.reader != nil && s.reader.opened.Epoch == epoch && !s.reader.failed()
}

func (s *stream[T]) close() {
	if s.reader != nil {
		s.reader.close(s.impatient)
		s.reader = nil
	}
}
