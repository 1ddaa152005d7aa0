package mesh

import (
	"context"
	"errors"
	"time"

	"github.com/rondo-go/rondo/messages"
)

const (
	// probeWindow outlasts the half second for which a large process that was
	// killed keeps its port open.
	probeWindow = 2 * time.Second
	// A try is given up after a time that grows from firstProbeLimit. A SYN
	// that meets a closing listener can be dropped, and TCP would wait 1 s.
	firstProbeLimit = 20 * time.Millisecond
	firstProbePause = 200 * time.Microsecond
	maxProbePause   = 50 * time.Millisecond
)

func (n *node) Probe(worker uint64) {
	// Without an earlier handshake nothing would be proof, but the probe's own
	// handshake serves the next one.
	if _, known := n.peers.get(worker); !known {
		return
	}
	var running bool
	n.peers.update(worker, func(p *peer) {
		running, p.reprobe, p.probing = p.probing, p.probing, true
	})
	if running {
		return
	}
	n.tasks.Start(func(ctx context.Context) {
		// A request that came during a probe may be about a death after its answer.
		for again := true; again && ctx.Err() == nil; {
			n.probe(ctx, worker)
			n.peers.update(worker, func(p *peer) {
				again, p.probing, p.reprobe = p.reprobe, p.reprobe, false
			})
		}
	})
}

// probe dials until the worker answers or is proven dead, or refuses
// where it has never answered, which no further try could turn into proof.
// A dying process still accepts, and then resets or stays mute, or refuses before
// its last connection has closed, so those call for another try.
func (n *node) probe(ctx context.Context, worker uint64) {
	ctx, cancel := context.WithTimeout(ctx, probeWindow)
	defer cancel()
	limit, pause := firstProbeLimit, time.Duration(0)
	for {
		began := time.Now()
		if n.probeOnce(ctx, worker, limit) || !sleep(ctx, pause) {
			return
		}
		if time.Since(began) >= limit {
			limit *= 2
		}
		pause = min(max(2*pause, firstProbePause), maxProbePause)
	}
}

func (n *node) probeOnce(ctx context.Context, worker uint64, limit time.Duration) (settled bool) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	a, err := n.dial(ctx, worker, messages.Hello_PURPOSE_PROBE, n.config.patience())
	if err == nil {
		a.Conn.Close()
	}
	return err == nil || errors.Is(err, errProvenDead) || errors.Is(err, errNeverMet)
}
