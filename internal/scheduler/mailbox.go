package scheduler

import "github.com/asynkron/protoactor-go/actor"

// mailbox is an actor.Mailbox whose messages wait in a scheduler's queue.
type mailbox struct {
	scheduler *Scheduler
	invoker   actor.MessageInvoker

	// These belong to the holder of the turn.
	suspended bool
	stopping  bool
	held      []any // What came while the actor was suspended.
}

// letter is a message with its destination.
type letter struct {
	box     *mailbox
	message any
	system  bool
}

func (m *mailbox) RegisterHandlers(invoker actor.MessageInvoker, _ actor.Dispatcher) {
	m.invoker = invoker
}

func (m *mailbox) Start() {}

// UserMessageCount feeds a gauge that Rondo leaves off.
func (m *mailbox) UserMessageCount() int { return 0 }

func (m *mailbox) PostUserMessage(message any) { m.scheduler.post(letter{box: m, message: message}) }

func (m *mailbox) PostSystemMessage(message any) {
	m.scheduler.post(letter{box: m, message: message, system: true})
}

// deliver has the actor handle the message. A panic goes to the actor's supervisor, not to the goroutine's owner.
func (l *letter) deliver() {
	m := l.box
	defer func() {
		if reason := recover(); reason != nil {
			m.suspended = true
			m.invoker.EscalateFailure(reason, l.message)
		}
	}()
	switch {
	case l.system:
		m.handleSystem(l.message)
	case m.suspended && m.stopping: // It will never be resumed.
	case m.suspended:
		m.held = append(m.held, l.message)
	default:
		m.invoker.InvokeUserMessage(l.message)
	}
}

func (m *mailbox) handleSystem(message any) {
	switch message.(type) {
	case *actor.SuspendMailbox: // Only a failure sends this, and deliver has suspended the mailbox already.
	case *actor.ResumeMailbox:
		held := m.held
		m.suspended = false
		m.held = nil
		for _, message := range held {
			l := letter{box: m, message: message}
			l.deliver()
		}
	case *actor.Stop:
		m.stopping = true
		m.held = nil
		m.invoker.InvokeSystemMessage(message)
	default:
		m.invoker.InvokeSystemMessage(message)
	}
}
