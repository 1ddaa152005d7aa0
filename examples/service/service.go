package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/rondo-go/rondo"
)

// roundInterval is how long a peer gathers requests for one round.
const roundInterval = 5 * time.Millisecond

// counters are the job's state, and also what one peer adds to that in a round.
type counters map[string]int64

func (c *counters) MarshalBinary() ([]byte, error)    { return json.Marshal(c) }
func (c *counters) UnmarshalBinary(data []byte) error { return json.Unmarshal(data, c) }

// request adds to a counter. A read adds 0, so that it sees every addition that was answered before it.
type request struct {
	name  string
	add   int64
	count chan int64 // It is closed with no count if the request's round failed.
}

// service is one peer. Only run touches the counters.
type service struct {
	group    *rondo.Group
	counters counters
	requests chan request
	stopped  chan struct{}
}

func newService(g *rondo.Group) *service {
	return &service{group: g, counters: counters{}, requests: make(chan request), stopped: make(chan struct{})}
}

// run makes rounds until the peer is out of the job. A joiner gets the counters from its first
// Sync, and a peer that hands over leaves in its last. Neither has taken a request at that point.
func (s *service) run(ctx context.Context) error {
	defer close(s.stopped)
	for {
		if _, err := rondo.Sync(ctx, s.group, &s.counters); err != nil {
			return err
		}
		if err := s.round(ctx, s.gather()); err != nil {
			return err
		}
	}
}

func (s *service) gather() (batch []request) {
	for due := time.After(roundInterval); ; {
		select {
		case r := <-s.requests:
			batch = append(batch, r)
		case <-due:
			return batch
		}
	}
}

// round gives every peer the additions of all, and answers this peer's requests.
func (s *service) round(ctx context.Context, batch []request) error {
	own := counters{}
	for _, r := range batch {
		defer close(r.count)
		if r.add != 0 {
			own[r.name] += r.add
		}
	}
	encoded, err := own.MarshalBinary()
	if err != nil {
		return err
	}
	all := make([][]byte, s.group.Size())
	if _, err := rondo.AllGather(ctx, s.group, all, encoded); err != nil {
		return err
	}
	for _, entry := range all {
		if len(entry) == 0 {
			continue // That peer has gone, and has answered none of its requests.
		}
		var theirs counters
		if err := theirs.UnmarshalBinary(entry); err != nil {
			return fmt.Errorf("reading a peer's additions: %w", err)
		}
		for name, add := range theirs {
			s.counters[name] += add
		}
	}
	for _, r := range batch {
		r.count <- s.counters[r.name]
	}
	return nil
}
