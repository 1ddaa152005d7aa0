package scheduler

import (
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// family is a parent and its child on one scheduler. Both run the messages that are functions, and the child notes the
// others, and its own starts and stops.
type family struct {
	parent, child *Address
	heard         []string
}

func (f *family) receive(ctx actor.Context) {
	switch msg := ctx.Message().(type) {
	case func(actor.Context):
		msg(ctx)
	case string:
		f.heard = append(f.heard, msg)
	case *actor.Restarting:
		f.heard = append(f.heard, "restarting")
	case *actor.Stopped:
		f.heard = append(f.heard, "stopped")
	}
}

func withFamily(t *testing.T, test func(*testing.T, *family)) {
	synctest.Test(t, func(t *testing.T) {
		quiet := actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) })
		root := actor.NewActorSystem(quiet).Root
		s := New()
		f := &family{parent: s.NewAddress(root), child: s.NewAddress(root)}
		parent := actor.ReceiveFunc(func(ctx actor.Context) {
			switch msg := ctx.Message().(type) {
			case *actor.Started:
				f.child.Spawn(ctx, func() actor.Actor { return actor.ReceiveFunc(f.receive) })
			case func(actor.Context):
				msg(ctx)
			}
		})
		root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
			if _, ok := ctx.Message().(*actor.Started); ok {
				f.parent.Spawn(ctx, func() actor.Actor { return parent }, actor.WithSupervisor(actor.RestartingSupervisorStrategy()))
			}
		}))
		synctest.Wait()
		test(t, f)
		time.Sleep(time.Hour) // A dead letter starts a timer in proto.actor, which must end in the bubble.
	})
}

func (f *family) expect(t *testing.T, want ...string) {
	t.Helper()
	if synctest.Wait(); !slices.Equal(f.heard, want) {
		t.Fatalf("the child heard %q, want %q", f.heard, want)
	}
}

func crash(actor.Context) { panic("out of luck") }

func TestPassedMessagesArriveInOrder(t *testing.T) {
	withFamily(t, func(t *testing.T, f *family) {
		for _, texts := range [][]string{{"a", "b"}, {"c"}} {
			f.parent.Send(func(actor.Context) {
				for _, text := range texts {
					f.child.Pass(text)
				}
			})
		}
		f.expect(t, "a", "b", "c")
	})
}

func TestAPanicGoesToTheSupervisorAndNotToTheCaller(t *testing.T) {
	withFamily(t, func(t *testing.T, f *family) {
		f.child.SendAndDrive(crash, newCall())
		f.child.SendAndDrive("after", newCall())
		f.expect(t, "restarting", "after")
	})
}

func TestMessagesWaitInOrderThroughRestarts(t *testing.T) {
	withFamily(t, func(t *testing.T, f *family) {
		f.parent.Send(func(actor.Context) {
			for _, message := range []any{"a", crash, "b", crash, crash, "c"} {
				f.child.Pass(message)
			}
		})
		f.parent.Send(func(actor.Context) { f.child.Pass("d") })
		f.expect(t, "a", "restarting", "b", "restarting", "restarting", "c", "d")
	})
}

func TestAnActorThatHasStoppedHandlesNothing(t *testing.T) {
	withFamily(t, func(t *testing.T, f *family) {
		f.parent.Send(func(ctx actor.Context) { ctx.Stop(f.child.PID()) })
		f.expect(t, "stopped")
		f.child.Send("sent")
		f.child.SendAndDrive("driven", newCall())
		f.expect(t, "stopped")
	})
}
