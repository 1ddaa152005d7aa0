package functions_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/function"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tensor"
)

// logBuffer signals when a line with a phrase is logged.
type logBuffer struct {
	phrase string
	seen   func()
}

func (l logBuffer) Write(line []byte) (int, error) {
	if strings.Contains(string(line), l.phrase) {
		l.seen()
	}
	return len(line), nil
}

func TestFunctionWaitsForItsTargetToStartAndSaysSo(t *testing.T) {
	warned := make(chan struct{})
	logger := slog.New(slog.NewTextHandler(logBuffer{"called function.Start?", sync.OnceFunc(func() { close(warned) })}, nil))
	rondotest.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		if g.Rank() == 1 {
			<-warned
		}
		rt, err := function.Start(g, newProbe().library())
		if err != nil {
			return err
		}
		if g.Rank() == 1 {
			return rt.Serve(ctx)
		}
		_, err = rt.Instantiate(ctx, "Pid", "/task:1", nil)
		return err
	}, rondo.WithLogger(logger), rondo.WithStallWarning(100*time.Millisecond))
}

func TestFunctionServersAdmitAJoinerAndEndWithTheCaller(t *testing.T) {
	library := newProbe().library()
	rondotest.Run(t, 3, func(ctx context.Context, g *rondo.Group) error {
		if g.Rank() < 0 {
			if _, err := function.Start(g, library); err == nil || !strings.Contains(err.Error(), "Sync first") {
				t.Errorf("Start before Sync gave %v", err)
			}
			if _, err := rondo.Sync(ctx, g, nil); err != nil {
				return err
			}
		}
		rt, err := function.Start(g, library)
		if err != nil {
			return err
		}
		if g.ID() != 1 {
			return rt.Serve(ctx)
		}
		rondotest.From(ctx).Add()
		for g.Size() < 8 {
			if _, err := rondo.Sync(ctx, g, nil); err != nil {
				return err
			}
		}
		h, err := rt.Instantiate(ctx, "Echo", "/job:worker/task:6/cpu:1", attrsOf(tensor.TypeUint8))
		if err == nil {
			echoes(t, h, noise(0, 100<<10))
		}
		return err
	}, rondo.WithReplicas(2))
}

func TestFunctionServeEnds(t *testing.T) {
	serve := func(t *testing.T, j *testJob) (context.CancelFunc, <-chan error) {
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan error, 1)
		go func() { done <- j.devices[1].Serve(ctx) }()
		if _, err := rondo.Sync(ctx, j.groups[0], nil); err != nil {
			t.Fatal(err)
		}
		return cancel, done
	}
	t.Run("with its context", func(t *testing.T) {
		cancel, done := serve(t, startJob(t, 2, 1))
		cancel()
		fails(t, <-done, context.Canceled)
	})
	t.Run("when the caller dies", func(t *testing.T) {
		j := startJob(t, 2, 1, rondo.WithMinReplicas(2))
		_, done := serve(t, j)
		j.Kill(0)
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	t.Run("at another collective", func(t *testing.T) {
		j := startJob(t, 2, 1)
		_, done := serve(t, j)
		if _, err := rondo.Barrier(t.Context(), j.groups[0]); !errors.Is(err, rondo.ErrMismatch) {
			t.Errorf("the barrier gave %v", err)
		}
		fails(t, <-done, rondo.ErrMismatch)
	})
	t.Run("alone", func(t *testing.T) {
		if err := startJob(t, 1, 1).devices[0].Serve(t.Context()); err != nil {
			t.Error(err)
		}
	})
}

func TestFunctionServeWaitsInSilence(t *testing.T) {
	logger := slog.New(slog.NewTextHandler(logBuffer{"is waiting", func() { t.Error("an idle server warned of a stall") }}, nil))
	rondotest.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		rt, err := function.Start(g, nil)
		if err == nil && g.Rank() == 1 {
			return rt.Serve(ctx)
		}
		time.Sleep(400 * time.Millisecond)
		return err
	}, rondo.WithLogger(logger), rondo.WithStallWarning(50*time.Millisecond))
}
