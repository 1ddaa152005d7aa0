package mesh

import (
	"net"
	"testing"
	"time"

	"github.com/rondo-go/rondo/messages"
)

func TestAClockIsReadWithinTheStatedDoubt(t *testing.T) {
	for _, ahead := range []time.Duration{0, time.Hour, -3 * time.Minute} {
		near, far := net.Pipe()
		told := make(chan error)
		go func() { told <- tellTime(far, func() time.Time { return time.Now().Add(ahead) }) }()
		reading, err := readClock(near, time.Now)
		if err != nil || <-told != nil {
			t.Fatal(err)
		}
		if (reading.ahead-ahead).Abs() > reading.doubt+1 || reading.doubt > time.Minute || ahead == 0 && reading.ahead != 0 {
			t.Errorf("a clock that is %v ahead was read as %v, give or take %v", ahead, reading.ahead, reading.doubt)
		}
	}
}

func TestALargeJobSharesTheRoomInAnAnswer(t *testing.T) {
	members := make([]*messages.Member, 1024)
	for i := range members {
		members[i] = &messages.Member{Replicas: []uint32{0, 1}}
	}
	all := &messages.StatusRequest{Calls: 1024, StackBytes: MaxStackBytes}
	if got := shareOut(all, members); got.GetCalls() != 64 || got.GetStackBytes() != 32<<10 {
		t.Errorf("each of 1,024 workers is asked for %v", got)
	}
	if got := shareOut(all, members[:8]); got.GetCalls() != 1024 || got.GetStackBytes() != MaxStackBytes {
		t.Errorf("each of 8 workers is asked for %v", got)
	}
}
