package strategy

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/cluster"
	"github.com/rondo-go/rondo/internal/harness"
)

// Launcher starts a worker from a cluster resolver or a list of devices, as
// TensorFlow does. The zero Launcher is [rondo.Run] with [PerWorker].
type Launcher struct {
	// Resolver stands in for the environment, as it does for [cluster.Resolve].
	Resolver func(variable string) string
	// Devices makes a job of this process alone, with a replica on each device.
	// They are its first CPUs, in any order, such as "/cpu:0" and "/cpu:1".
	Devices []string
	// Preemption, if not nil, says what to do when the context given to Run ends.
	Preemption *Preemption

	mu      sync.Mutex
	logical int
	started bool
}

// SetLogicalDevices splits this worker's CPU into n devices, from 1 to 1,024,
// with a replica on each. The number cannot change once Run has been called.
func (l *Launcher) SetLogicalDevices(n int) error {
	if _, err := (cluster.Config{}).LocalDevices(n); err != nil {
		return fmt.Errorf("strategy: %w", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.started && n != l.logical {
		return errors.New("strategy: logical devices cannot change once the strategy has started: set them before Run")
	}
	l.logical = n
	return nil
}

// Run joins the job, calls fn once, and leaves. Devices and logical devices
// override rondo.WithReplicas.
func (l *Launcher) Run(ctx context.Context, fn func(context.Context, *Strategy) error, opts ...rondo.Option) error {
	replicas, err := l.start()
	if err != nil {
		return fmt.Errorf("strategy: %w", err)
	}
	if replicas > 0 {
		opts = append(slices.Clip(opts), rondo.WithReplicas(replicas))
	}
	if l.Resolver != nil {
		hooks := harness.From(ctx)
		hooks.Getenv = l.Resolver
		ctx = harness.With(ctx, hooks)
	}
	if l.Preemption != nil {
		return rondo.Run(ctx, l.Preemption.PerWorker(fn), opts...)
	}
	return rondo.Run(ctx, PerWorker(fn), opts...)
}

// start returns the number of replicas, or 0 if the launcher leaves that open.
func (l *Launcher) start() (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	replicas := l.logical
	if len(l.Devices) > 0 {
		if err := l.checkDevices(); err != nil {
			return 0, err
		}
		replicas = len(l.Devices)
	}
	l.started = true
	return replicas, nil
}

func (l *Launcher) checkDevices() error {
	const exclusive = "a cluster resolver and a device list exclude each other"
	if l.Resolver != nil {
		return errors.New(exclusive + ": give only one")
	}
	job, err := cluster.Resolve(os.Getenv)
	switch {
	case err != nil:
		return err
	case job.Workers != 1:
		return fmt.Errorf("%s, and %s describes a cluster: use SetLogicalDevices instead", exclusive, job.Source)
	case l.logical > 0 && len(l.Devices) > l.logical:
		return fmt.Errorf("%d devices are listed, and there are only %d logical devices", len(l.Devices), l.logical)
	}
	listed := make([]bool, len(l.Devices))
	for _, name := range l.Devices {
		index, err := localCPU(job.Task, name)
		if err != nil {
			return err
		}
		if index >= len(listed) || listed[index] {
			return fmt.Errorf("device %q is out of place: list each of CPU:0 to CPU:%d once", name, len(listed)-1)
		}
		listed[index] = true
	}
	return nil
}

// localCPU returns the number of the device, if it is a CPU of the given task.
func localCPU(self cluster.Device, name string) (int, error) {
	d, err := cluster.ParseDevice(name)
	if err != nil {
		return 0, err
	}
	own, _ := self.Task()
	if task, numbered := d.Task(); numbered && task != own || d.Job() != "" && d.Job() != self.Job() {
		return 0, fmt.Errorf("device %q is not in this process, which is %v: for other workers use a cluster resolver", name, self)
	}
	index, _ := d.Index()
	return index, d.CheckPlacement()
}
