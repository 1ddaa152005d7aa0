package calls_test

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/harness"
	"github.com/rondo-go/rondo/internal/mesh"
	pb "github.com/rondo-go/rondo/messages"
	"github.com/rondo-go/rondo/tests/internal/scale"
)

// traffic is the chunks that a job has sent.
type traffic struct {
	mu      sync.Mutex
	bytes   map[[2]int]int // By the ranks of the sender and the receiver.
	longest int
}

func (c *traffic) note(_, _ uint64, m proto.Message) {
	if chunk, ok := m.(*pb.Chunk); ok {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.bytes[[2]int{int(chunk.GetFrom()), int(chunk.GetTo())}] += len(chunk.GetPayload())
		c.longest = max(c.longest, len(chunk.GetPayload()))
	}
}

func (c *traffic) mostPeers() (most int) {
	peers := map[int]int{}
	for ends := range c.bytes {
		if _, both := c.bytes[[2]int{ends[1], ends[0]}]; !both || ends[0] < ends[1] {
			peers[ends[0]]++
			peers[ends[1]]++
			most = max(most, peers[ends[0]], peers[ends[1]])
		}
	}
	return most
}

// between counts the bytes that have gone from one group of ranks to another.
func (c *traffic) between(groupOf func(rank int) int) (total int) {
	for ends, bytes := range c.bytes {
		if groupOf(ends[0]) != groupOf(ends[1]) {
			total += bytes
		}
	}
	return total
}

// watch runs a job in memory, with a worker for each value of RONDO_ZONE, and returns its traffic. Each two workers in a
// row share a host.
func watch(t *testing.T, zones []string, fn func(context.Context, *rondo.Group) error) *traffic {
	ctx, cancel := context.WithTimeout(t.Context(), time.Duration(scale.Factor())*time.Minute)
	defer cancel()
	seen := &traffic{bytes: map[[2]int]int{}}
	fabric := mesh.NewFabric()
	fabric.Intercept(seen.note)
	var workers sync.WaitGroup
	for rank, zone := range zones {
		workers.Go(func() {
			ctx := harness.With(ctx, harness.Hooks{
				Getenv: func(name string) string { return map[string]string{"RONDO_ZONE": zone}[name] },
				Attach: func(self *pb.Worker, logger *slog.Logger) mesh.Network {
					self.Address = fmt.Sprintf("host%d:%d", rank/2, rank)
					return fabric.Attach(self, logger)
				},
			})
			// Nothing dials that address: the fabric introduces its workers.
			err := rondo.Run(ctx, fn, rondo.WithRank(rank, len(zones)), rondo.WithJoin("fabric:1"),
				rondo.WithFailureTimeout(time.Minute), rondo.WithLogger(slog.New(slog.DiscardHandler)))
			if err != nil {
				t.Errorf("worker %d: %v", rank, err)
			}
		})
	}
	workers.Wait()
	return seen
}
