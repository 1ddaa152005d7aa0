package scale

import (
	"fmt"
	"testing"
	"time"

	"github.com/rondo-go/rondo/internal/agree"
)

func TestAViewChangeCostsEachWorkerTheSameInAJobOfAnySize(t *testing.T) {
	for name, upset := range map[string]func(*job) cost{
		"a death": (*job).kill, "the leader's death": (*job).killLeader, "a cancelled transfer": (*job).cancelTransfer,
		"a closed group": (*job).closeHalf, "all leave": (*job).leave,
	} {
		t.Run(name, func(t *testing.T) {
			small := upset(newJob(t, 32, 2))
			large := upset(newJob(t, 256, 2))
			t.Logf("32 workers: %+v\n256 workers: %+v", small, large)
			if large.most.messages > 16 {
				t.Errorf("one of 256 workers sent %d messages", large.most.messages)
			}
			requireLinear(t, small.leader.bytes/32, large.leader.bytes/256)
		})
	}
}

// requireLinear takes the leader's bytes for each worker. Larger numbers take more bytes to write.
func requireLinear(t *testing.T, small, large int) {
	t.Helper()
	if large > small*5/4 {
		t.Errorf("the leader's bytes for each worker grow from %d to %d", small, large)
	}
}

// The two workers that watch the victim ping everyone, so this takes the mean.
func TestAFreezeCostsTheSameForEachWorkerInAJobOfAnySize(t *testing.T) {
	small := newJob(t, 32, 2).freeze()
	large := newJob(t, 256, 2).freeze()
	t.Logf("32 workers: %+v\n256 workers: %+v", small, large)
	if large.mean.messages > small.mean.messages*5/4 {
		t.Errorf("the messages of a worker grow from %d to %d", small.mean.messages, large.mean.messages)
	}
	requireLinear(t, small.leader.bytes/32, large.leader.bytes/256)
}

func TestIdleGroupsAddNothingToAViewChange(t *testing.T) {
	for name, upset := range map[string]func(*job) cost{"a cancelled transfer": (*job).cancelTransfer, "a closed group": (*job).closeHalf} {
		t.Run(name, func(t *testing.T) {
			costWith := func(groups uint64) cost {
				j := newJob(t, 32, 2)
				world := agree.Replicas(j.workers[0].machine.View())
				for _, l := range j.ledgers() {
					for i := range groups {
						l.Open(2*firstPair+i, 0, 1, world)
					}
				}
				j.cancelTransfer() // The leader hears of each group once.
				return upset(j)
			}
			none := costWith(0)
			many := costWith(200)
			if many.most.records > 2 || many.leader.bytes > none.leader.bytes*21/20 {
				t.Errorf("with 200 idle groups a worker reports %d records, and the leader has %d bytes in place of %d",
					many.most.records, many.leader.bytes, none.leader.bytes)
			}
		})
	}
}

// BenchmarkLoss reports simulated time and counts, and the real time that the state machines take.
func BenchmarkLoss(b *testing.B) {
	const replicas = 4
	for _, fault := range []struct {
		name string
		run  func(*job) cost
	}{{"kill", (*job).kill}, {"kill-leader", (*job).killLeader}, {"freeze", (*job).freeze}} {
		for _, ranks := range []int{1024, 4096, 16384} {
			b.Run(fmt.Sprintf("%s/%d", fault.name, ranks), func(b *testing.B) {
				var c cost
				for b.Loop() {
					c = fault.run(newJob(b, ranks/replicas, replicas))
				}
				c.report(b)
			})
		}
	}
}

func (c cost) report(b *testing.B) {
	milliseconds := func(d time.Duration) float64 { return d.Seconds() * 1000 }
	b.ReportMetric(milliseconds(c.took), "simulated-ms")
	b.ReportMetric(float64(c.mean.messages), "messages/worker")
	b.ReportMetric(float64(c.most.messages), "messages-at-most")
	b.ReportMetric(float64(c.connections), "connections-at-most")
	b.ReportMetric(milliseconds(c.mean.cpu), "cpu-ms/worker")
	b.ReportMetric(float64(c.leader.bytes)/1024, "leader-KiB")
	b.ReportMetric(milliseconds(c.leader.cpu), "leader-cpu-ms")
}
