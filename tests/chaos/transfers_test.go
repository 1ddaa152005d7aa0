package chaos_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tests/internal/check"
)

func TestChaosAStalledTransferNamesItsPeerAndGroup(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		log := newJobLog(t)
		rondotest.Run(t, 4, func(ctx context.Context, g *rondo.Group) (err error) {
			switch g.Rank() {
			case 3:
				_, err = rondo.Send(ctx, g, []int32{1}, 2, 7)
			case 2:
				time.Sleep(15 * time.Second)
				_, err = rondo.Recv(ctx, g, []int32{0}, 3, 7)
			default:
				time.Sleep(16 * time.Second)
			}
			return err
		}, log.option())
		log.wants(t, 1, "replica=3", "Send(1 × int32, to replica 2 with tag 7)", "group=world", "ranks=[2]", "replicas=[2]")
		log.wants(t, 1)
	})
}

func TestChaosARecvAnyWithNoSenderWarns(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		log := newJobLog(t)
		rondotest.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
			if g.Rank() == 0 {
				return check.Err(rondo.RecvAny(ctx, g, []int32{0}, 7))
			}
			time.Sleep(time.Minute)
			return check.Err(rondo.Send(ctx, g, []int32{1}, 0, 7))
		}, log.option())
		for _, waited := range []string{"10s", "20s", "40s"} {
			log.wants(t, 1, "WARN", "replica=0", "RecvAny(1 × int32, from any member with tag 7)", "group=world", "waited="+waited)
		}
		log.wants(t, 3)
	})
}

func TestChaosManyStalledTransfersLogAFewLinesAndACount(t *testing.T) {
	const count = 100
	for name, c := range map[string]struct {
		late  int           // The rank that comes after 30 s.
		pause time.Duration // Between the other's calls.
	}{"sends": {late: 0}, "receives": {late: 1}, "sends over time": {late: 0, pause: 40 * time.Millisecond}} {
		bubble(t, name, func(t *testing.T) {
			log := newJobLog(t)
			rondotest.Run(t, 2, func(ctx context.Context, g *rondo.Group) (err error) {
				if g.Rank() == c.late {
					time.Sleep(30 * time.Second)
				}
				handles := make([]*rondo.Handle, count)
				for tag := range handles {
					if g.Rank() == 0 {
						handles[tag] = rondo.StartRecvAny(ctx, g, []int32{0}, tag)
					} else {
						handles[tag] = rondo.StartSend(ctx, g, []int32{1}, 0, tag)
						time.Sleep(c.pause)
					}
				}
				for _, h := range handles {
					err = errors.Join(err, check.Err(h.Wait()))
				}
				return err
			}, log.option())
			log.wants(t, 2*3, "what=") // After 10 s, and after 20 s.
			log.wants(t, 2, "more transfers are waiting", "count=97")
			log.wants(t, 2*4)
		})
	}
}
