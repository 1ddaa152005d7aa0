package fleets_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/cluster"
	"github.com/rondo-go/rondo/tests/internal/check"
)

// step is a job's state.
type step int

func (s *step) MarshalBinary() ([]byte, error) { return []byte(strconv.Itoa(int(*s))), nil }

func (s *step) UnmarshalBinary(data []byte) error {
	n, err := strconv.Atoi(string(data))
	*s = step(n)
	return err
}

// growTo calls Sync until the job has a size, and checks that nobody is lost meanwhile.
func growTo(size int) program {
	return func(ctx context.Context, g *rondo.Group) error {
		for g.Size() < size {
			if result, err := rondo.Sync(ctx, g, nil); err != nil || len(result.Lost) > 0 {
				return errors.Join(err, check.Equal(result.Lost, nil))
			}
			settle()
		}
		return count(ctx, g, size)
	}
}

func (f *fleet) startPeers(n int, fn program, opts ...rondo.Option) (peers []*worker) {
	for range n {
		peers = append(peers, f.start(fn, opts...))
	}
	return peers
}

func TestPeersFoundOneJobOnceEnoughHaveStarted(t *testing.T) {
	for _, c := range []struct{ expected, started int }{{1, 1}, {1, 3}, {2, 2}, {3, 3}, {3, 7}, {10, 10}} {
		t.Run(fmt.Sprintf("%d of %d", c.started, c.expected), func(t *testing.T) {
			inFleet(t, func(f *fleet) {
				enough := time.Now().Add(20 * time.Second)
				fn := func(ctx context.Context, g *rondo.Group) error {
					if time.Now().Before(enough) {
						f.Error("the job formed with too few peers")
					}
					return growTo(c.started)(ctx, g)
				}
				early := f.startPeers(c.expected-1, fn, rondo.WithExpectedWorkers(c.expected))
				time.Sleep(time.Until(enough))
				f.succeed(append(early, f.startPeers(c.started-len(early), fn, rondo.WithExpectedWorkers(c.expected))...)...)
			})
		})
	}
}

func TestPeersThatAreEnoughForAJobJoinTheOneThatRuns(t *testing.T) {
	inFleet(t, func(f *fleet) {
		first := f.startPeers(2, growTo(5), rondo.WithExpectedWorkers(2))
		time.Sleep(10 * time.Second)
		f.succeed(append(first, f.startPeers(3, growTo(5), rondo.WithExpectedWorkers(2))...)...)
	})
}

func TestTooFewPeersSayHowManyAndWhoDiffers(t *testing.T) {
	inFleet(t, func(f *fleet) {
		opts := []rondo.Option{rondo.WithExpectedWorkers(3), rondo.WithStartTimeout(10 * time.Second)}
		peers := f.startPeers(2, growTo(3), opts...)
		odd := f.start(growTo(3), append(opts, rondo.WithAppVersion("v2"), rondo.WithStartTimeout(time.Minute))...)
		err := errors.Join(peers[0].wait(), peers[1].wait())
		f.check(errors.Join(check.Failed(err, nil, "2 of 3 peers", "RONDO_EXPECTED_WORKERS", `"v2"`), check.Failed(odd.wait(), nil, "1 of 3 peers")))
	})
}

func TestAJoinerOfAnotherAppVersionIsTurnedAwayAlone(t *testing.T) {
	for name, role := range map[string]rondo.Option{"joiner": nil, "peer": rondo.WithExpectedWorkers(2), "founder": rondo.WithRank(1, 2)} {
		t.Run(name, func(t *testing.T) {
			inFleet(t, func(f *fleet) {
				members := f.found(2, growTo(3), rondo.WithAppVersion("v1.0-RC"))
				settle()
				f.check(check.Failed(f.start(growTo(3), role).wait(), nil, `app version ""`))
				odd := f.start(growTo(3), role, rondo.WithAppVersion("v2"))
				alike := f.start(growTo(3), role, rondo.WithAppVersion(" \"V1.0-rc\"\r\n"))
				f.check(check.Failed(odd.wait(), nil, `"v2"`, `"v1.0-rc"`, "RONDO_APP_VERSION"))
				f.succeed(append(members, alike)...)
			})
		})
	}
}

func TestBadSettingsOfPeersAreErrors(t *testing.T) {
	for phrase, opt := range map[string]rondo.Option{
		"RONDO_JOIN is not set":  rondo.WithExpectedWorkers(3),
		"RONDO_EXPECTED_WORKERS": rondo.WithExpectedWorkers(0),
		"RONDO_APP_VERSION":      rondo.WithAppVersion(strings.Repeat("v", 65)),
	} {
		if err := check.Failed(rondo.Run(t.Context(), growTo(1), opt), rondo.ErrInvalid, phrase); err != nil {
			t.Error(err)
		}
	}
}

func TestOnlyAWorkerWithNoRankIsAPeer(t *testing.T) {
	for rank, want := range map[string]int{"": 3, "joiner": 0, "1": 0} {
		env := map[string]string{"RONDO_EXPECTED_WORKERS": " '3'\r\n", "RONDO_JOIN": "127.0.0.1:7001", "RONDO_RANK": rank}
		if rank == "1" {
			env["RONDO_WORKERS"] = "2"
		}
		if c, err := cluster.Resolve(func(name string) string { return env[name] }); err != nil || c.Expected != want {
			t.Errorf("with the rank %q, %d peers are expected (%v), want %d", rank, c.Expected, err, want)
		}
	}
}
