package scheduler

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/asynkron/protoactor-go/actor"
)

// These tests run in bubbles, where a lost message or wake-up is a deadlock that is reported at once. They use mailboxes
// directly, so they test the scheduler under either build tag.

// caller is the invoker of an actor whose messages are functions.
type caller struct{ actor.MessageInvoker }

func (caller) InvokeUserMessage(message any) { message.(func())() }

func newTestMailbox() *mailbox { return &mailbox{scheduler: New(), invoker: caller{}} }

// call is a goal that another goroutine may reach.
type call struct {
	done     atomic.Bool
	finished chan struct{}
}

func newCall() *call { return &call{finished: make(chan struct{})} }

func (c *call) Reached() bool { return c.done.Load() }

func (c *call) finish() {
	c.done.Store(true)
	close(c.finished)
}

func (c *call) wait(s *Scheduler) {
	for !c.Reached() {
		s.Park(c, c.finished, nil, nil)
	}
}

func (m *mailbox) drive(f func(), goal Goal) {
	m.scheduler.postAndDrive(letter{box: m, message: f}, goal)
}

func expectIdle(t *testing.T, s *Scheduler) {
	t.Helper()
	synctest.Wait()
	if state := s.state.Load(); state != 0 {
		t.Fatalf("the scheduler has come to rest in state %02b", state)
	}
}

func TestMessagesOfManySendersAreHandledOnceInOrderAndOneAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const senders, messages = 8, 2000
		m := newTestMailbox()
		var holders atomic.Int32
		var handled [senders]int // Only the turn guards it.
		var all sync.WaitGroup
		for sender := range senders {
			all.Go(func() {
				for i := range messages {
					c := newCall()
					handle := func() {
						if holders.Add(1) != 1 || handled[sender] != i {
							t.Errorf("message %d came after %d others, with %d holders of the turn", i, handled[sender], holders.Load())
						}
						if handled[sender]++; i%7 == 0 {
							runtime.Gosched()
						}
						holders.Add(-1)
						c.finish()
					}
					switch (i + sender) % 4 {
					case 0:
						m.drive(handle, c)
						c.wait(m.scheduler)
					case 1:
						m.PostUserMessage(handle)
						c.wait(m.scheduler)
					case 2:
						m.PostUserMessage(handle)
						<-c.finished
					default:
						m.PostUserMessage(handle)
					}
				}
			})
		}
		all.Wait()
		expectIdle(t, m.scheduler)
		for sender, n := range handled {
			if n != messages {
				t.Errorf("%d of sender %d's messages were handled", n, sender)
			}
		}
	})
}

func TestACallerHandlesItsOwnMessageOnAnIdleScheduler(t *testing.T) {
	m := newTestMailbox()
	c := newCall()
	if m.drive(c.finish, c); !c.Reached() || m.scheduler.state.Load() != 0 {
		t.Fatal("the message was left for another goroutine")
	}
}

func TestACallerLeavesWithItsGoalAndAnotherGoroutineDoesTheRest(t *testing.T) {
	for name, send := range map[string]func(*mailbox, func()){
		"posted": func(m *mailbox, f func()) { m.PostUserMessage(f) },
		"passed": func(m *mailbox, f func()) { m.scheduler.later = append(m.scheduler.later, letter{box: m, message: f}) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := newTestMailbox()
				c := newCall()
				left := make(chan struct{})
				m.drive(func() {
					send(m, func() { <-left })
					c.finish()
				}, c)
				left <- struct{}{}
				expectIdle(t, m.scheduler)
			})
		})
	}
}

func TestAParkedCallerThatLeavesAsItIsAskedPassesTheTurnOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newTestMailbox()
		for range 500 {
			leaving := newCall()
			go leaving.wait(m.scheduler)
			synctest.Wait()
			leaving.finish()
			next := newCall()
			m.PostUserMessage(next.finish)
			<-next.finished
			expectIdle(t, m.scheduler)
		}
	})
}

func TestEachOfParksChannelsEndsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New()
		for i := range 3 {
			var channels [3]chan struct{}
			channels[i] = make(chan struct{})
			go s.Park(newCall(), channels[0], channels[1], channels[2])
			channels[i] <- struct{}{}
		}
		expectIdle(t, s)
	})
}

// A reducer that waits always has a poll in the queue.
func TestAnActorThatKeepsItselfBusyHoldsUpNoMail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newTestMailbox()
		c := newCall()
		var poll func()
		polls := 0
		poll = func() {
			if polls++; polls == 10 {
				m.PostUserMessage(c.finish)
			}
			if polls < 100 && !c.Reached() {
				m.scheduler.later = append(m.scheduler.later, letter{box: m, message: poll})
			}
		}
		m.PostUserMessage(poll)
		if expectIdle(t, m.scheduler); !c.Reached() || polls > 12 {
			t.Fatalf("a message that came at the 10th poll waited until the %dth", polls)
		}
	})
}
