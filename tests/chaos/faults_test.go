package chaos_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
)

func (j *elasticJob) killAll(workers ...int) {
	for _, worker := range workers {
		j.Kill(worker)
	}
}

func TestChaosDeathsCostNoTimeout(t *testing.T) {
	for _, c := range []struct {
		workers int
		dead    []int
	}{{2, []int{0}}, {2, []int{1}}, {4, []int{0}}, {4, []int{0, 1}}, {4, []int{1, 3}}, {5, []int{0, 1, 2}}, {7, []int{0, 1, 2, 3, 4, 5}}, {12, []int{0, 5, 11}}} {
		bubble(t, fmt.Sprint(c.dead, " of ", c.workers), func(t *testing.T) {
			j := startJob(t, c.workers)
			j.midCall(func() { j.killAll(c.dead...) })
			j.finishWithin(0, allBut(c.workers, c.dead...)...)
			j.log.wants(t, c.workers-len(c.dead), "WARN", "lost a replica", fmt.Sprintf("replica=%d ", c.dead[0]))
		})
	}
}

// horovod/horovod#3264, open-mpi/ompi#11724
func TestChaosDeathAtEveryMessageOfARecovery(t *testing.T) {
	for phase, dead := range [][]int{{1}, {3}, {1, 2}, {1, 2, 3}} { // Worker 1 leads the recovery.
		for _, message := range momentsOf(15, phase) {
			bubble(t, fmt.Sprint(dead, " at ", message), func(t *testing.T) {
				j := startJob(t, 5)
				j.AtViewChange(message, func() { j.killAll(dead...) })
				j.midCall(func() { j.Kill(0) })
				j.finishWithin(pace, allBut(5, append(dead, 0)...)...)
			})
		}
	}
}

func TestChaosFreezeAtEveryMessageOfARecovery(t *testing.T) {
	for _, message := range momentsOf(15, 0) {
		bubble(t, fmt.Sprint(message), func(t *testing.T) {
			j := startJob(t, 5)
			j.AtViewChange(message, func() { j.Freeze(1) })
			j.midCall(func() { j.Kill(0) })
			j.awaitSize(3)
			j.Thaw(1)
			j.isOut(1)
			j.finish(2, 3, 4)
		})
	}
}

func TestChaosFrozenWorkersAreEvicted(t *testing.T) {
	for _, c := range []struct {
		workers int
		frozen  []int
	}{{2, []int{1}}, {4, []int{0}}, {4, []int{2}}, {4, []int{2, 3}}, {5, []int{0, 1}}, {12, []int{0, 6}}} {
		bubble(t, fmt.Sprint(c.frozen, " of ", c.workers), func(t *testing.T) {
			j := startJob(t, c.workers)
			j.midCall(func() {
				for _, worker := range c.frozen {
					j.Freeze(worker)
				}
			})
			j.awaitSize(c.workers - len(c.frozen))
			for _, worker := range c.frozen {
				j.Thaw(worker)
				j.ends(worker, rondo.ErrEvicted)
			}
			j.finishWithin(promise, allBut(c.workers, c.frozen...)...)
		})
	}
}

func TestChaosTheFailureTimeoutIsASetting(t *testing.T) {
	for _, timeout := range []time.Duration{500 * time.Millisecond, 30 * time.Second} {
		bubble(t, timeout.String(), func(t *testing.T) {
			j := startJob(t, 3, rondo.WithFailureTimeout(timeout))
			j.midCall(func() { j.Freeze(1) })
			if delay := j.finish(0, 2); delay < timeout || delay > timeout*7/5 {
				t.Errorf("a freeze held the job up for %v", delay)
			}
		})
	}
}

func TestChaosPassingFaultsCostNobody(t *testing.T) {
	for name, c := range map[string]struct {
		fault func(*elasticJob)
		lasts time.Duration
	}{
		"freeze":          {func(j *elasticJob) { j.Freeze(0) }, 4 * time.Second},
		"partition":       {func(j *elasticJob) { j.Partition(0) }, 4 * time.Second},
		"even partition":  {func(j *elasticJob) { j.Partition(0, 1) }, 4 * time.Second},
		"cut":             {func(j *elasticJob) { j.Cut(1, 2) }, 4 * time.Second},
		"suspended whole": {func(j *elasticJob) { j.Freeze(0); j.Freeze(1); j.Freeze(2); j.Freeze(3) }, time.Minute},
	} {
		bubble(t, name, func(t *testing.T) {
			j := startJob(t, 4)
			for range 4 {
				j.midCall(func() { c.fault(j) })
				time.Sleep(c.lasts)
				j.Heal()
				for worker := range 4 {
					j.Thaw(worker)
				}
				j.advance(4)
			}
			j.finish(0, 1, 2, 3)
		})
	}
}

func TestChaosAnEvictedWorkerNeverCarriesOnAlone(t *testing.T) {
	for _, workers := range []int{2, 3, 4} {
		for _, others := range []string{"finish", "die"} {
			bubble(t, fmt.Sprint(workers, " workers, the others ", others), func(t *testing.T) {
				j, frozen := startJob(t, workers), workers-1
				j.Freeze(frozen)
				j.awaitSize(workers - 1)
				if others == "finish" {
					j.finish(allBut(frozen)...)
				}
				for worker := range frozen {
					j.Kill(worker)
				}
				last := j.now()
				j.Thaw(frozen) // It can now prove all the others dead.
				j.isOut(frozen)
				if now := j.now(); now.at != last.at {
					t.Errorf("it went on to %s", now.outcome())
				}
			})
		}
	}
}

// meta-pytorch/torchft#71: the minimum is one that both sides would meet.
func TestChaosOneSideOfAPartitionGoesOn(t *testing.T) {
	for _, c := range []struct {
		workers int
		losers  []int
	}{{2, []int{1}}, {3, []int{0}}, {4, []int{1, 2}}, {5, []int{0, 1}}, {12, []int{0, 1, 2, 3, 4}}} {
		for _, ways := range []string{"both ways", "outward", "inward"} {
			bubble(t, fmt.Sprint(c.losers, " of ", c.workers, " ", ways), func(t *testing.T) {
				j, winners := startJob(t, c.workers, rondo.WithMinReplicas(1)), allBut(c.workers, c.losers...)
				j.midCall(func() {
					for _, loser := range c.losers {
						for _, winner := range winners {
							if ways != "inward" {
								j.Cut(loser, int(winner))
							}
							if ways != "outward" {
								j.Cut(int(winner), loser)
							}
						}
					}
				})
				j.isOut(c.losers...)
				j.finishWithin(promise, winners...)
			})
		}
	}
}

func TestChaosAJobWithNoQuorumStops(t *testing.T) {
	for name, fault := range map[string]func(*elasticJob){
		"three ways":            func(j *elasticJob) { j.Partition(0); j.Partition(1); j.Partition(2, 3) },
		"half with the first":   func(j *elasticJob) { j.Freeze(0); j.Freeze(1) },
		"silent, then the dead": func(j *elasticJob) { j.Freeze(0); j.Kill(1) },
	} {
		bubble(t, name, func(t *testing.T) {
			j := startJob(t, 4)
			j.midCall(func() { fault(j) })
			j.ends(2, rondo.ErrNoQuorum)
			j.ends(3, rondo.ErrNoQuorum)
		})
	}
	bubble(t, "a majority is required", func(t *testing.T) {
		j := startJob(t, 3, rondo.WithMajority())
		j.midCall(func() { j.killAll(0, 1) })
		j.ends(2, rondo.ErrNoQuorum)
	})
}

// antrea-io/antrea#4491
func TestChaosTheEvictedJoinAgainAfterALongPartition(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		j := startJob(t, 5)
		j.Partition(0, 4)
		j.isOut(0, 4)
		time.Sleep(time.Minute)
		j.Heal()
		j.Add()
		j.Add()
		j.awaitSize(5)
		j.finish(1, 2, 3, 5, 6)
	})
}

func TestChaosABrokenLinkCostsOneEnd(t *testing.T) {
	for name, fault := range map[string]func(*elasticJob){
		"both ways": func(j *elasticJob) { j.Cut(1, 2); j.Cut(2, 1) },
		"forward":   func(j *elasticJob) { j.Cut(1, 2) },
		"backward":  func(j *elasticJob) { j.Cut(2, 1) },
	} {
		bubble(t, name, func(t *testing.T) {
			j := startJob(t, 4)
			j.midCall(func() { fault(j) })
			j.ends(2, rondo.ErrEvicted)
			j.finishWithin(2*failureTimeout, 0, 1, 3)
		})
	}
	bubble(t, "reset at every redo", func(t *testing.T) {
		j := startJob(t, 3)
		var mended atomic.Bool
		var reset func()
		reset = func() {
			time.Sleep(100 * time.Millisecond)
			if !mended.Load() {
				j.AtChunk(1, reset)
				j.Reset(1, 2)
			}
		}
		j.AtChunk(1, reset)
		j.ends(2, rondo.ErrEvicted)
		mended.Store(true)
		j.finish(0, 1)
	})
}

func TestChaosResetsCostARedo(t *testing.T) {
	bubble(t, "in calls", func(t *testing.T) {
		j := startJob(t, 3)
		for i := range 30 {
			j.midCall(func() { j.Reset(i%3, (i+1)%3) })
		}
		j.finishWithin(pace, 0, 1, 2)
	})
	bubble(t, "between two calls", func(t *testing.T) {
		j := startJob(t, 3)
		for range 5 {
			j.Reset(0, 1)
			time.Sleep(pace / 10)
		}
		j.finishWithin(pace, 0, 1, 2)
	})
}

func TestChaosKillingActors(t *testing.T) {
	for how, strike := range map[string]func(*rondotest.Cluster, rondotest.Actor){
		"stop": (*rondotest.Cluster).StopActor, "crash": (*rondotest.Cluster).CrashActor,
	} {
		for name, c := range map[string]struct {
			actor rondotest.Actor
			lost  []int
			times int
		}{
			"reducer":          {rondotest.Reducer(0, 1), nil, 15},
			"membership":       {rondotest.Membership(0), nil, 15},
			"replica":          {rondotest.Replica(0, 0), []int{0}, 1},
			"worker":           {rondotest.Worker(0), []int{0, 1}, 1},
			"a later replica":  {rondotest.Replica(2, 1), []int{5}, 1},
			"a later reducer":  {rondotest.Reducer(1, 0), nil, 1},
			"the later worker": {rondotest.Worker(2), []int{4, 5}, 1},
		} {
			bubble(t, how+" "+name, func(t *testing.T) {
				j := startJob(t, 3, rondo.WithReplicas(2))
				for range c.times {
					j.midCall(func() { strike(j.Cluster, c.actor) })
				}
				j.finishWithin(0, allBut(6, c.lost...)...)
				for worker := range 3 {
					if len(c.lost) > 0 && c.lost[0]/2 == worker {
						j.ends(worker, rondo.ErrEvicted)
					} else {
						j.ends(worker, nil)
					}
				}
			})
		}
		for name, actor := range map[string]rondotest.Actor{"membership": rondotest.Membership(1), "reducer": rondotest.Reducer(1, 0)} {
			for _, message := range momentsOf(10, 2) {
				bubble(t, fmt.Sprint(how, " the leader's ", name, " at ", message), func(t *testing.T) {
					j := startJob(t, 4)
					j.AtViewChange(message, func() { strike(j.Cluster, actor) })
					j.midCall(func() { j.Kill(0) })
					j.finishWithin(time.Second, 1, 2, 3)
				})
			}
		}
	}
}
