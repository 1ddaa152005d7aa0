package mesh

import (
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/asynkron/protoactor-go/actor"
)

func TestAMessageThatComesWhileAnActorIsSpawnedFollowsItsStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		system := newHost(nil, slog.New(slog.DiscardHandler), nil).system
		var heard []string
		note := func(ctx actor.Context) { heard = append(heard, fmt.Sprintf("%T", ctx.Message())) }
		// This hook runs when the name is public and the mailbox is not ready.
		sendEarly := actor.WithOnInit(func(actor.Context) {
			go system.Root.Send(system.NewLocalPID("known"), "early")
			synctest.Wait()
		})
		if _, err := SpawnNamed(system.Root, actor.PropsFromFunc(note, sendEarly), "known"); err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		if want := []string{"*actor.Started", "string"}; !slices.Equal(heard, want) {
			t.Fatalf("the actor heard %v, want %v", heard, want)
		}
	})
}
