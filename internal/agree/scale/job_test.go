package scale

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/rondo-go/rondo/internal/agree"
	pb "github.com/rondo-go/rondo/messages"
)

const timeout = 5 * time.Second

// The IDs of a job's groups. A pair's is firstPair plus that of its first replica.
const (
	firstHalf = agree.World + 1
	firstPair = 1 << 32
)

// job is a job in the middle of a call on its world group. Each replica is also in one
// of two halves, and in a pair with each of its two neighbours.
type job struct {
	network
	t        testing.TB
	workers  []*worker // by ID - 1
	running  int
	installs int     // of decisions, by all workers together
	calls    []*call // on the world group, by replica
}

func newJob(t testing.TB, workers, replicas int) *job {
	j := &job{t: t, running: workers}
	for i := range workers {
		j.spawn(&pb.Worker{
			Id: uint64(i + 1), Address: fmt.Sprintf("10.0.%d.%d:29500", i/256, i%256),
			Founder: int32(i), Founders: uint32(workers), Replicas: uint32(replicas),
		})
	}
	j.await("form", func() bool { return j.installs == workers })
	j.openLanes()
	j.openGroups()
	j.wait(timeout) // The workers learn how long a ping takes.
	j.metered = true
	return j
}

func (j *job) spawn(self *pb.Worker) {
	w := &worker{job: j, id: self.GetId(), self: self, connections: map[uint64]time.Duration{}}
	w.machine = agree.NewMachine(agree.Config{Self: self, Timeout: timeout, StartTimeout: timeout}, w)
	j.workers = append(j.workers, w)
	w.input(w.machine.TickInterval()*time.Duration(self.GetFounder())/time.Duration(self.GetFounders()), func() {
		w.tick()
		w.machine.Found(j.now, j.workers[0].self)
	})
}

// openLanes connects the workers as a call by recursive doubling does.
func (j *job) openLanes() {
	for i, w := range j.workers {
		for bit := 1; bit < len(j.workers); bit *= 2 {
			w.connect(j.workers[(i^bit)%len(j.workers)], j.now)
		}
	}
}

func (j *job) openGroups() {
	world := agree.Replicas(j.workers[0].machine.View())
	halves := [][]uint32{world[:len(world)/2], world[len(world)/2:]}
	for id, l := range j.ledgers() {
		half := 2 * id / len(world)
		l.Open(firstHalf+uint64(half), 0, 1, halves[half])
		for first := max(id-1, 0); first <= min(id, len(world)-2); first++ {
			l.Open(firstPair+uint64(first), agree.World, 1, world[first:first+2])
		}
		j.calls = append(j.calls, begin(l, agree.World))
	}
}

// ledgers lists all, by the ID of their replica.
func (j *job) ledgers() (all []*agree.Ledger) {
	for _, w := range j.workers {
		all = append(all, w.ledgers...)
	}
	return all
}

func (j *job) await(what string, done func() bool) {
	j.t.Helper()
	if !j.runUntil(4*timeout, done) {
		j.t.Fatalf("a job of %d workers did not %s", len(j.workers), what)
	}
}

// cost is that of one view change, pings included. The leader is the first survivor.
type cost struct {
	took        time.Duration // until all survivors have installed the decision
	leader      expenses
	mean        expenses // of the others
	most        expenses // of any other, for each figure by itself
	connections int      // the most that any other has
}

// measure causes a view change after which so many workers go on.
func (j *job) measure(survivors int, cause func()) cost {
	for _, w := range j.workers {
		w.spent = expenses{}
	}
	began := j.now
	installs := j.installs + survivors
	cause()
	j.await("change its view", func() bool { return j.installs >= installs && (survivors > 0 || j.running == 0) })
	c := cost{took: j.now - began}
	j.wait(time.Duration(len(j.workers))*messageTime + 2*latency) // The last answers reach the leader.
	if j.installs != installs {
		j.t.Fatalf("the workers installed %d decisions too many", j.installs-installs)
	}
	c.add(slices.DeleteFunc(slices.Clone(j.workers), func(w *worker) bool { return w.spent.messages == 0 }))
	return c
}

func (c *cost) add(workers []*worker) {
	c.leader = workers[0].spent
	others := workers[1:]
	for _, w := range others {
		c.mean.messages += w.spent.messages
		c.mean.cpu += w.spent.cpu
		c.most.messages = max(c.most.messages, w.spent.messages)
		c.most.records = max(c.most.records, w.spent.records)
		c.most.bytes = max(c.most.bytes, w.spent.bytes)
		c.connections = max(c.connections, len(w.connections))
	}
	c.mean.messages = (c.mean.messages + len(others) - 1) / len(others)
	c.mean.cpu /= time.Duration(len(others))
}

// lose takes one worker out, and requires that the others redo their call without it.
func (j *job) lose(victim *worker, fault func()) cost {
	c := j.measure(len(j.workers)-1, fault)
	replicas := len(victim.ledgers)
	for id, call := range j.calls {
		if uint64(id/replicas+1) != victim.id && len(call.team.Members) != len(j.calls)-replicas {
			j.t.Fatalf("replica %d makes its call among %d of %d", id, len(call.team.Members), len(j.calls))
		}
	}
	return c
}

func (j *job) bystander() *worker { return j.workers[len(j.workers)*2/3] }

func (j *job) kill() cost       { return j.lose(j.bystander(), j.bystander().exit) }
func (j *job) killLeader() cost { return j.lose(j.workers[0], j.workers[0].exit) }
func (j *job) freeze() cost     { return j.lose(j.bystander(), func() { j.bystander().frozen = true }) }

// cancelTransfer has a replica give up on a call with its neighbour.
func (j *job) cancelTransfer() cost {
	w := j.bystander()
	l := w.ledgers[0]
	transfer := begin(l, firstPair+uint64(l.Log(agree.World).Team().Rank))
	c := j.measure(len(j.workers), func() {
		l.Object(&transfer.Entry, &pb.Failure{Cause: pb.Failure_CAUSE_CANCELED})
		w.upset()
	})
	if !transfer.failed {
		j.t.Fatal("the transfer has not failed")
	}
	return c
}

// closeHalf has all members of the first half close it.
func (j *job) closeHalf() cost {
	c := j.measure(len(j.workers), func() {
		for _, w := range j.workers[:len(j.workers)/2] {
			for _, l := range w.ledgers {
				l.Close(l.Log(firstHalf))
			}
			w.upset()
		}
	})
	if slices.ContainsFunc(j.ledgers(), func(l *agree.Ledger) bool { return l.Log(firstHalf) != nil }) {
		j.t.Fatal("the group is still open")
	}
	return c
}

// leave has all end their call and leave.
func (j *job) leave() cost {
	for id, l := range j.ledgers() {
		l.Computed(&j.calls[id].Entry)
		l.Confirmed(&j.calls[id].Entry)
	}
	return j.measure(0, func() {
		for _, w := range j.workers {
			for _, l := range w.ledgers {
				l.Leave()
			}
			w.upset()
		}
	})
}
