package mesh

import "github.com/asynkron/protoactor-go/actor"

// SpawnNamed starts an actor whose name others know, and may be sending to already.
//
// proto.actor publishes a name before the mailbox has a dispatcher, and a message that comes in between panics in its
// sender. Here that sender waits for the moment that it takes, and its message follows [actor.Started].
func SpawnNamed(parent actor.SpawnerContext, props *actor.Props, name string) (*actor.PID, error) {
	gated := actor.WithMailbox(func() actor.Mailbox {
		return &gatedMailbox{Mailbox: actor.Unbounded()(), started: make(chan struct{})}
	})
	return parent.SpawnNamed(props.Configure(gated), name)
}

// gatedMailbox takes no user message before its spawner has finished.
type gatedMailbox struct {
	actor.Mailbox
	started chan struct{}
}

func (m *gatedMailbox) Start() {
	m.Mailbox.Start()
	close(m.started)
}

func (m *gatedMailbox) PostUserMessage(message any) {
	<-m.started
	m.Mailbox.PostUserMessage(message)
}
