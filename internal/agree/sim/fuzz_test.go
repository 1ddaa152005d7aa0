package sim

import (
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rondo-go/rondo/internal/prototest"
	pb "github.com/rondo-go/rondo/messages"
)

// FuzzControl gives one worker any control message, while its job forms, runs, or recovers from a crash. Members are
// trusted, so the message may wreck the job. But package agree must not panic.
func FuzzControl(f *testing.F) {
	for seed := range uint64(100) {
		f.Add(prototest.Encode(f, prototest.Arbitrary(&pb.Control{}, seed)), uint8(seed*37), uint8(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte, moment, choice uint8) {
		msg := &pb.Control{}
		if proto.Unmarshal(data, msg) != nil {
			return
		}
		s := newWorld(uint64(choice), nil)
		s.setup = busy(3)
		for i := range s.founders {
			s.spawn(i)
		}
		// Half the moments are close after the start, and half close after the crash.
		const crashAt = beat / 2
		at := time.Duration(moment/2)*50*time.Microsecond + time.Duration(moment%2)*crashAt
		s.after(crashAt, nil, func() { s.crash(s.workers[2]) })
		to := s.workers[choice%2]
		s.after(at, to, func() {
			msg.From %= 5
			msg.Epoch = to.view.GetEpoch() + msg.GetEpoch()/3
			to.machine.Receive(to.clock(), msg)
		})
		s.expectNoPanic(t)
	})
}
