package mesh

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
)

// isShortage goes by the text too, since gRPC, proto.actor and the resolver flatten errors.
func isShortage(err error) bool {
	return err != nil && (errors.Is(err, syscall.EMFILE) || strings.Contains(err.Error(), syscall.EMFILE.Error()))
}

// shortageError adds the remedy to a failure for lack of descriptors.
type shortageError struct {
	cause   error
	workers int
}

func (e *shortageError) Unwrap() error { return e.cause }

// A worker has up to four connections of remoting with each other one, a lane, and at times one of gossip and a probe.
func (e *shortageError) Error() string {
	const own, forEachPeer = 32, 8
	return fmt.Sprintf("%v; a worker in a job of %d needs up to %d open files besides its program's: raise the hard limit, as with ulimit -n",
		e.cause, e.workers, own+forEachPeer*(e.workers-1))
}

// ExplainShortage says how many descriptors a worker of such a job needs, if err comes from a lack of them.
func ExplainShortage(err error, workers int) error {
	if _, explained := errors.AsType[*shortageError](err); explained || !isShortage(err) {
		return err
	}
	return &shortageError{err, max(workers, 2)}
}
