package mesh

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"syscall"
)

// maxExplained bounds each list of addresses in a message.
const maxExplained = 16

// Explainer is a Network that can say why a worker has not found its job. It can also after Close.
type Explainer interface {
	// Explain says where the worker listens, what it has dialled, and how each last went.
	Explain() string
	// Shortage returns the last failure for lack of descriptors, or nil.
	Shortage() error
}

func (n *node) Shortage() error {
	n.attempts.mu.Lock()
	defer n.attempts.mu.Unlock()
	return n.attempts.shortage
}

func (n *node) Explain() string {
	a := n.attempts
	a.mu.Lock()
	defer a.mu.Unlock()
	parts := []string{n.describePort()}
	others := maps.Clone(a.dials)
	var entries []string
	for _, entry := range n.config.Join {
		// A worker stops looking once it has found the first founder.
		if _, tried := a.lookups[entry]; tried {
			entries = append(entries, n.describeEntry(entry))
		}
		for _, address := range a.lookups[entry].addresses {
			delete(others, address)
		}
	}
	switch source := cmp.Or(n.config.JoinSource, "its settings"); {
	case len(n.config.Join) == 0:
		parts = append(parts, "it was given no address to dial")
	case len(entries) == 0:
		parts = append(parts, fmt.Sprintf("from %s it has %s, and has had no other worker to dial", source, shortList(n.config.Join)))
	default:
		parts = append(parts, fmt.Sprintf("from %s it dialled %s", source, shortList(entries)))
	}
	var failed []string
	for _, address := range slices.Sorted(maps.Keys(others)) {
		if err := others[address]; err != nil && !errors.Is(err, errSelf) {
			failed = append(failed, fmt.Sprintf("%s (%s)", address, describeOutcome(err)))
		}
	}
	if len(failed) > 0 {
		parts = append(parts, "it has heard of workers that it cannot reach at "+shortList(failed))
	}
	if a.turnedAway != nil {
		parts = append(parts, a.turnedAway.Error())
	}
	if a.shortage != nil {
		parts = append(parts, "it has had too many open files")
	}
	return strings.Join(parts, "; ")
}

func (n *node) describePort() string {
	bound := n.port.tcp.Addr()
	text := fmt.Sprint("this worker listens on ", bound)
	if ipOf(bound).IsLoopback() {
		text += ", which no other host can reach"
	}
	if address := n.self.Address; address != "" && address != bound.String() {
		text += " as " + address
	}
	return text
}

// describeEntry needs the lock of the attempts.
func (n *node) describeEntry(entry string) string {
	found := n.attempts.lookups[entry]
	var outcomes []string
	for _, address := range found.addresses {
		err, dialled := n.attempts.dials[address]
		switch {
		case address == n.self.Address:
			err = errSelf
		case !dialled:
			continue
		}
		outcome := describeOutcome(err)
		if address != entry {
			outcome = "at " + address + ": " + outcome
		}
		outcomes = append(outcomes, outcome)
	}
	switch {
	case found.err != nil:
		outcomes = []string{describeOutcome(found.err)}
	case len(outcomes) == 0:
		outcomes = []string{"known through another worker"}
	}
	return fmt.Sprintf("%s (%s)", entry, shortList(outcomes))
}

func describeOutcome(err error) string {
	if err == nil {
		return "answered"
	}
	if failed, ok := errors.AsType[*net.DNSError](err); ok {
		if failed.IsNotFound {
			return "no such name"
		}
		return "the name does not resolve: " + failed.Err
	}
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.text
	}
	if failed, ok := errors.AsType[net.Error](err); ok && failed.Timeout() {
		return "timed out"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	switch {
	case errors.Is(err, errSelf):
		return "this worker"
	case errors.Is(err, errOtherWorker):
		return errOtherWorker.Error()
	case errors.Is(err, errNotYet):
		return errNotYet.Error()
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "accepted, and then closed"
	}
	return err.Error()
}

func shortList(items []string) string {
	if len(items) > maxExplained {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:maxExplained], ", "), len(items)-maxExplained)
	}
	return strings.Join(items, ", ")
}
