package workload

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/pprof"
	"strconv"
	"sync"
	"time"

	"github.com/rondo-go/rondo"
)

const (
	// playsPerStep is how many things the script draws between two Syncs.
	playsPerStep = 3
	// patience is how long a step may take before it counts as a hang.
	patience = time.Minute
)

// replica plays the script, step by step, until its worker is told to go.
type replica struct {
	*worker
	ctx     context.Context
	life    context.Context // ends when the replica is evicted
	id      rondo.ID
	journal *journal
	step    stepNumber
	groups  [slots]group
	// parallel says that several goroutines make calls. One of them cannot end the
	// replica, since it would have to wait for the others, and they for its absence to end.
	parallel bool

	mu       sync.Mutex
	returned []*call // in this step
}

// stepNumber is the job's state.
type stepNumber int

func (s *stepNumber) MarshalBinary() ([]byte, error) { return []byte(strconv.Itoa(int(*s))), nil }

func (s *stepNumber) UnmarshalBinary(data []byte) error {
	n, err := strconv.Atoi(string(data))
	*s = stepNumber(n)
	return err
}

func (r *replica) run() error {
	watchdog := time.AfterFunc(patience, r.reportHang)
	defer watchdog.Stop()
	for ; ; r.step++ {
		watchdog.Reset(patience)
		if err := r.sync(); err != nil {
			return err
		}
		r.checkReturned()
		s := &script{rng: rand.New(rand.NewPCG(r.seed, uint64(r.step))), step: int(r.step), longest: r.longest}
		for range playsPerStep {
			if err := r.play(s); err != nil {
				return err
			}
		}
	}
}

// reportHang leaves the process's stacks beside the journals.
func (w *worker) reportHang() {
	stacks, err := os.Create(filepath.Join(w.dir, fmt.Sprint("stacks-", os.Getpid())))
	if err == nil {
		err = pprof.Lookup("goroutine").WriteTo(stacks, 2)
	}
	abort(errors.Join(fmt.Errorf("a step has hung for %v", patience), err))
}

// sync begins a step. A joiner learns its ID and the step only from the call, so
// its journal has the beginning late.
func (r *replica) sync() error {
	world := r.groups[0]
	asked := r.asked.Swap(false)
	key := func() callKey { return callKey{Step: int(r.step), Group: world.label} }
	begin := func(seen []rondo.ID) {
		r.openJournal()
		r.journal.write(entry{Began: &beginning{callKey: key(), At: now(), Kind: syncing, Seen: seen, Root: nobody}})
	}
	joiner := world.Size() == 0
	if !joiner {
		begin(world.Members())
	}
	result, err := rondo.Sync(r.ctx, world.Group, &r.step)
	if err != nil {
		return err
	}
	if joiner {
		begin(nil)
	}
	r.journal.write(entry{Ended: endingOf(key(), result, nil)})
	if asked {
		fmt.Println("step", r.step, "has members", world.Members())
	}
	return nil
}

func (r *replica) openJournal() {
	if r.journal != nil {
		return
	}
	r.id = r.groups[0].ID()
	var err error
	if r.journal, err = createJournal(r.dir, r.id); err != nil {
		abort(err)
	}
	fmt.Println("admitted as", r.id)
}

// begin prepares a call that the caller must then make. It returns nil if this
// replica has no part in the plan, or leaves the group instead. An error ends the replica.
func (r *replica) begin(p plan) (*call, error) {
	c := newCall(p, r.groups[p.slot])
	if c == nil {
		return nil, nil
	}
	if err := r.obey(c); err != nil {
		return nil, err
	}
	if c.trouble == deserts && p.slot != 0 {
		time.Sleep(c.delay())
		return nil, r.close(p.slot)
	}
	c.prepare(r.ctx)
	r.journal.write(entry{Began: c.beginning()})
	return c, nil
}

// complete makes a call, in either form, and waits for it.
func (r *replica) complete(p plan) (*call, error) {
	c, err := r.begin(p)
	if c == nil {
		return nil, err
	}
	run := c.trial.run
	if c.trial.start != nil && c.choice("form")%3 == 0 {
		run = c.trial.start().Wait
	}
	result, err := run()
	return c, r.end(c, result, err)
}

// end checks the buffers of a call that has returned, and writes its outcome down.
func (r *replica) end(c *call, result rondo.Result, err error) error {
	e := endingOf(c.key, result, err)
	c.cancel()
	if wrong := c.trial.verify(result, err); wrong != nil {
		abort(fmt.Errorf("%v, which returned %+v and %v: %w", c, result, e.Error, wrong))
	}
	if withdrew(err) {
		r.journal.write(entry{Withdrew: &c.key})
		return err
	}
	if errors.Is(err, rondo.ErrEvicted) || errors.Is(err, rondo.ErrNoQuorum) {
		return err
	}
	e.Bits = c.trial.bits
	e.Closed = r.groups[c.slot].Group != c.g
	r.journal.write(entry{Ended: e})
	for _, b := range c.trial.buffers {
		b.refill()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.returned = append(r.returned, c)
	return nil
}

// checkReturned checks that nothing has written to the buffers of the last step's calls.
func (r *replica) checkReturned() {
	for _, c := range r.returned {
		for _, b := range c.trial.buffers {
			if !b.intact() {
				abort(fmt.Errorf("%v: a buffer was written after the call had returned", c))
			}
		}
	}
	r.returned = nil
}

func (r *replica) close(slot int) error {
	g := r.groups[slot]
	r.groups[slot] = group{}
	if g.Group != nil {
		r.journal.write(entry{Closes: g.label})
	}
	return g.Close()
}
