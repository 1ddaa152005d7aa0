package fleets_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rondo-go/rondo/tests/internal/procs"
)

// counterService runs examples/service as identical peers, each in one of a few slots with fixed ports.
type counterService struct {
	*testing.T
	command procs.Command
	ports   []string // Rondo's, by slot
	peers   []*procs.Process

	mu   sync.RWMutex // Requests hold it, so that none is under way at a peer when that is signalled.
	urls []string     // "" for a slot that takes no requests
}

// start returns once the peer is running, without waiting for it to be admitted.
func (s *counterService) start(slot int) {
	s.peers[slot] = procs.Start(s, s.command, secret, "RONDO_EXPECTED_WORKERS=3", "RONDO_JOIN="+strings.Join(s.ports, ","), "RONDO_BIND="+s.ports[slot])
}

func (s *counterService) open(slot int) {
	url := "http://" + s.peers[slot].Await(`^serving on (.*)$`)[1]
	s.route(slot, url)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		if _, err := ask(http.MethodGet, url+"/ready"); err == nil {
			return
		} else if time.Now().After(deadline) {
			s.Fatalf("slot %d is not ready: %v", slot, err)
		}
	}
}

func (s *counterService) route(slot int, url string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.urls[slot] = url
}

// terminate takes a peer off the clients' list first, as a load balancer would.
func (s *counterService) terminate(slot int) {
	s.route(slot, "")
	s.peers[slot].Signal(syscall.SIGTERM)
	s.peers[slot].Await("^handing over$")
}

var errUnavailable = errors.New("unavailable")

func ask(method, url string) (count int64, err error) {
	request, err := http.NewRequest(method, url, nil)
	if err != nil {
		return 0, err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	switch {
	case response.StatusCode == http.StatusServiceUnavailable:
		return 0, errUnavailable
	case response.StatusCode != http.StatusOK:
		return 0, fmt.Errorf("%s: %s", response.Status, body)
	case err != nil || len(body) == 0:
		return 0, err
	}
	return strconv.ParseInt(strings.TrimSpace(string(body)), 10, 64)
}

// add reports whether a slot has counted one more.
func (s *counterService) add(slot int) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.urls[slot] == "" {
		return false
	}
	_, err := ask(http.MethodPost, s.urls[slot]+"/counters/visits")
	if err != nil && !errors.Is(err, errUnavailable) {
		s.Errorf("slot %d: %v", slot, err)
	}
	return err == nil
}

func TestTheServiceCountsExactlyThroughRestartsOfEveryMember(t *testing.T) {
	t.Parallel()
	const slots = 4
	s := &counterService{T: t, command: procs.Build(t, "examples/service").With("-http", "127.0.0.1:0", "-grace", "2m")}
	s.peers = make([]*procs.Process, slots)
	s.urls = make([]string, slots)
	for range slots {
		s.ports = append(s.ports, procs.Address(t))
	}
	for slot := range 3 {
		s.start(slot)
	}
	var added atomic.Int64
	var done atomic.Bool
	var clients sync.WaitGroup
	defer clients.Wait()
	defer done.Store(true)
	for slot := range 2 * slots {
		clients.Go(func() {
			for ; !done.Load(); time.Sleep(time.Millisecond) {
				if s.add(slot % slots) {
					added.Add(1)
				}
			}
		})
	}
	serve := func(slot int) {
		s.open(slot)
		if !s.add(slot) {
			t.Fatalf("slot %d is ready, and does not count", slot)
		}
		added.Add(1)
	}
	for slot := range 3 {
		serve(slot)
	}

	// One at a time, with the others under load.
	for slot := range 3 {
		s.terminate(slot)
		s.peers[slot].Succeeds()
		s.start(slot)
		serve(slot)
	}
	// Then all are told to go before any successor has started.
	for slot := range 3 {
		s.terminate(slot)
	}
	s.start(3)
	for slot := range 3 {
		s.peers[slot].Succeeds()
	}
	serve(3)
	s.start(0)
	serve(0)

	done.Store(true)
	clients.Wait()
	for _, slot := range []int{3, 0} {
		if got, err := ask(http.MethodGet, s.urls[slot]+"/counters/visits"); err != nil || got != added.Load() {
			t.Errorf("slot %d has the count %d (%v), want %d", slot, got, err, added.Load())
		}
	}
	t.Logf("%d additions", added.Load())
}

func TestTheLastPeerOfTheServiceFailsIfNobodyTakesOver(t *testing.T) {
	t.Parallel()
	alone := procs.Start(t, procs.Build(t, "examples/service").With("-http", "127.0.0.1:0", "-grace", "50ms"))
	alone.Await("^serving on")
	alone.Signal(syscall.SIGTERM)
	alone.Fails("nobody has taken over")
}
