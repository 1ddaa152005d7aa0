package tasks

import (
	"context"
	"testing"
)

func TestStopEndsTheTasksAndRefusesNewOnes(t *testing.T) {
	g := New()
	ended := false
	started := g.Start(func(ctx context.Context) {
		<-ctx.Done()
		ended = true
	})
	if !started {
		t.Fatal("a new group refused a task")
	}
	g.Stop()
	if g.Start(func(context.Context) { t.Error("a task ran after Stop") }) {
		t.Error("Start reported true after Stop")
	}
	g.Wait()
	if !ended {
		t.Error("Wait returned before the task did")
	}
}
