package scheduler

import "github.com/asynkron/protoactor-go/actor"

// An Address is the way to one actor on a scheduler. Messages from one sender arrive in order, provided that it keeps
// to either Send or Pass.
type Address struct {
	root *actor.RootContext
	pid  *actor.PID
	box  *mailbox
}

// NewAddress returns the address of an actor that is yet to be spawned, so that the actor can be given its own.
func (s *Scheduler) NewAddress(root *actor.RootContext) *Address {
	return &Address{root: root, box: &mailbox{scheduler: s}}
}

// Spawn starts the actor as a child of the calling one. Call it once, before sending anything.
func (a *Address) Spawn(parent actor.Context, producer actor.Producer, options ...actor.PropsOption) {
	if inline {
		options = append(options, actor.WithMailbox(func() actor.Mailbox { return a.box }))
	}
	a.pid = parent.Spawn(actor.PropsFromProducer(producer, options...))
}

// PID returns the actor's PID.
func (a *Address) PID() *actor.PID { return a.pid }

// Send queues a message from any goroutine.
func (a *Address) Send(message any) {
	if inline {
		a.box.PostUserMessage(message)
	} else {
		a.root.Send(a.pid, message)
	}
}

// Pass is a faster Send, for an actor of the same scheduler while it handles a message.
func (a *Address) Pass(message any) {
	if s := a.box.scheduler; inline {
		s.later = append(s.later, letter{box: a.box, message: message})
	} else {
		a.root.Send(a.pid, message)
	}
}

// SendAndDrive is Send followed by [Scheduler.Drive], without waking another goroutine in between.
func (a *Address) SendAndDrive(message any, goal Goal) {
	if inline {
		a.box.scheduler.postAndDrive(letter{box: a.box, message: message}, goal)
	} else {
		a.root.Send(a.pid, message)
	}
}
