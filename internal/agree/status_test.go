package agree

import (
	"testing"
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

func TestStatusAnswersOnceEveryMemberHasLeft(t *testing.T) {
	m := NewMachine(Config{Self: &pb.Worker{Id: 1}, Timeout: time.Second}, nil)
	m.node.view = &pb.View{Epoch: 2}
	if status := m.Status(); status.GetQuorum() || status.GetView().GetEpoch() != 2 {
		t.Errorf("the status is %v", status)
	}
}
