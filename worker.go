package rondo

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/collective"
	"github.com/rondo-go/rondo/internal/harness"
	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/internal/logqueue"
	"github.com/rondo-go/rondo/internal/mesh"
	pb "github.com/rondo-go/rondo/messages"
)

// Worker is this process's place in a job. [Join] makes one.
type Worker struct {
	worker    *actors.Worker
	groups    []*Group
	address   string
	logs      *logqueue.Queue
	observers *observers
}

// Join is [Run] without the function, for a long-lived service. It returns
// once the job has formed or, for a joiner, has been found. ctx bounds only
// that wait, unless [WithLeaveOnCancel] is given. The caller must Close the worker.
func Join(ctx context.Context, opts ...Option) (*Worker, error) {
	if ctx == nil {
		return nil, collective.Invalid(errors.New("rondo: the context is nil: use context.Background"))
	}
	hooks := harness.From(ctx)
	if hooks.Getenv == nil {
		hooks.Getenv = os.Getenv
	}
	s, err := readSettings(hooks.Getenv, opts)
	if err != nil {
		return nil, collective.Invalid(err)
	}
	w := &Worker{logs: logqueue.New(s.logger.Handler())}
	s.logger = w.logs.Logger()
	if w.observers, err = s.startObservers(); err != nil {
		return nil, err
	}
	cfg, err := s.connect(ctx, hooks)
	if err == nil {
		w.worker, err = actors.Start(ctx, cfg)
	}
	if err != nil {
		w.observers.server.close()
		w.logs.Flush()
		return nil, mesh.ExplainShortage(err, max(s.Workers, s.Expected))
	}
	w.observers.follow(w.worker)
	if s.listens() {
		w.address = w.worker.Self.GetAddress()
	}
	for _, replica := range w.worker.Replicas() {
		g := collective.NewWorld(replica, collective.Settings{
			MinReplicas: s.minReplicas, Algorithm: s.algorithm, StallWarning: s.stallWarning, Logger: s.logger,
		})
		if !w.worker.Joiner() {
			// If the worker has stopped already, the replica's first call says why.
			_ = g.Enter(context.WithoutCancel(ctx))
		}
		w.groups = append(w.groups, wrap(g))
	}
	if hooks.Started != nil {
		hooks.Started(w.worker)
	}
	if !w.worker.Joiner() {
		s.notifyLauncher()
	}
	return w, nil
}

// listens is false for a job of one that names no address, which needs no socket.
func (s *settings) listens() bool { return s.Workers != 1 || s.Bind != "" }

// newWorkerID is never 0. It does not use math/rand, whose seed is the same in all processes that were forked from one.
func newWorkerID() uint64 {
	var id [8]byte
	rand.Read(id[:])
	return max(binary.LittleEndian.Uint64(id[:]), 1)
}

// connect opens the worker's network.
func (s *settings) connect(ctx context.Context, hooks harness.Hooks) (actors.Config, error) {
	self := &pb.Worker{
		Id: newWorkerID(), Founder: int32(s.Rank), Founders: uint32(cmp.Or(s.Workers, s.Expected)),
		Replicas: uint32(s.replicas), Settings: s.shared(), Task: s.Task.String(), Zone: s.zone, AppVersion: s.appVersion,
	}
	cfg := actors.Config{
		Config:    agree.Config{Self: self, Timeout: s.failureTimeout, StartTimeout: s.startTimeout, RequireMajority: s.majority},
		Transport: s.transport, Chunk: s.chunk, Window: s.window, StallWarning: s.stallWarning, Logger: s.logger,
		Job: actors.Job{Config: s.Config, MinReplicas: s.minReplicas}, LeaveOnCancel: s.leaveOnCancel, StragglerTimeout: s.stragglerTimeout,
		Succession: s.succession(), Admitted: s.notifyLauncher,
	}
	var err error
	if s.registry != nil {
		if cfg.Meter, err = newMetrics(s.registry); err != nil {
			return cfg, err
		}
	}
	if hooks.Attach == nil && !s.listens() {
		hooks.Attach = mesh.NewFabric().Attach
	}
	if hooks.Attach != nil {
		cfg.Network, cfg.Transport = hooks.Attach(self, s.logger), link.Remoting
		return cfg, nil
	}
	began := time.Now()
	cfg.Network, err = mesh.ListenContext(ctx, mesh.Config{
		Self: self, Job: s.Job, Secret: s.Secret, Bind: s.Bind, Advertise: s.Advertise, Join: s.Join, JoinSource: s.JoinSource,
		Plaintext: s.plaintext, ForceTLS: hooks.ForceTLS, Timeout: s.failureTimeout, Logger: s.logger,
		// The rest of the time is for finding out who is missing.
		LearnFor: s.startTimeout - min(s.failureTimeout, s.startTimeout/2),
	})
	cfg.StartSpent = time.Since(began)
	if err != nil {
		return cfg, fmt.Errorf("rondo: %w", err)
	}
	return cfg, nil
}

// succession is long under a launcher that never starts a founder again, where one that comes after its predecessor has
// left most likely belongs to the next job.
func (s *settings) succession() time.Duration {
	rank, _, _ := strings.Cut(s.Source, " ")
	if s.notify != "" || slices.Contains([]string{"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"}, rank) {
		return max(s.startTimeout-s.failureTimeout, s.startTimeout/2)
	}
	return min(s.failureTimeout, s.startTimeout/2)
}

// notifyLauncher says that the worker has a place in the job.
func (s *settings) notifyLauncher() {
	if s.notify == "" {
		return
	}
	conn, err := net.Dial("unix", s.notify)
	if err != nil {
		s.logger.Debug("rondo: cannot tell the launcher that the job has formed", "error", err)
		return
	}
	_ = conn.Close()
}

// Groups returns the world group of each of this worker's replicas. Each must
// make the job's calls, on a goroutine of its own if they block.
func (w *Worker) Groups() []*Group { return slices.Clone(w.groups) }

// Address returns the host:port at which other workers reach this one. A job of
// one opens no socket, and returns "", unless it is given [WithBind].
func (w *Worker) Address() string { return w.address }

// Close leaves the job, and returns nil once the others no longer need this
// worker. Calls that are still open fail, on every member. Closing nil does nothing.
// It does not wait for joiners to get the job's state; [Group.HandOver] does.
func (w *Worker) Close() error {
	if w == nil || w.worker == nil {
		return nil
	}
	return w.finish(func(g *Group, err *error) { *err = g.replica().Leave() })
}

// finish runs end for all replicas at once, and then waits for the worker to stop.
func (w *Worker) finish(end func(*Group, *error)) error {
	errs := make([]error, len(w.groups))
	var replicas sync.WaitGroup
	for i, g := range w.groups {
		replicas.Go(func() { end(g, &errs[i]) })
	}
	replicas.Wait()
	stopped := w.worker.Wait()
	<-w.observers.done
	w.logs.Flush()
	return cmp.Or(joinDistinct(errs), stopped)
}
