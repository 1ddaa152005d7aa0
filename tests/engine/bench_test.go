package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
)

// stopwatch adds up the time that a job spends in one part of its work.
type stopwatch struct{ total time.Duration }

// time runs work on every member, and measures on rank 0 until all have finished.
func (s *stopwatch) time(ctx context.Context, g *rondo.Group, work func() error) error {
	if _, err := rondo.Barrier(ctx, g); err != nil {
		return err
	}
	start := time.Now()
	err := errors.Join(work(), check.Err(rondo.Barrier(ctx, g)))
	if g.Rank() == 0 {
		s.total += time.Since(start)
	}
	return err
}

// scaling reports the time for each item at several counts. It stays level if the cost is linear.
func scaling(b *testing.B, item string, counts []int, job func(b *testing.B, watch *stopwatch, count int)) {
	for _, count := range counts {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			var watch stopwatch
			for b.Loop() {
				job(b, &watch, count)
			}
			b.ReportMetric(0, "ns/op") // That would count starting the job.
			b.ReportMetric(float64(watch.total.Microseconds())/float64(b.N*count), "µs/"+item)
		})
	}
}

func BenchmarkOpenTransfers(b *testing.B) {
	scaling(b, "transfer", []int{1200, 12000}, func(b *testing.B, watch *stopwatch, count int) {
		jobs.Run(b, 2, func(ctx context.Context, g *rondo.Group) error {
			return watch.time(ctx, g, func() error { return manyTransfers(ctx, g, count, 0) })
		})
	})
}

// One end opens a call for every tag. The other then makes its calls one at a time, so that none share a look for senders.
func BenchmarkRecvAny(b *testing.B) {
	start := func(ctx context.Context, g *rondo.Group, tag int) *rondo.Handle {
		if g.Rank() == 0 {
			return rondo.StartSend(ctx, g, []int{tag}, 1, tag)
		}
		return rondo.StartRecvAny(ctx, g, []int{0}, tag)
	}
	for first, name := range []string{"open sends", "open receives"} {
		b.Run(name, func(b *testing.B) {
			scaling(b, "transfer", []int{2000, 8000}, func(b *testing.B, watch *stopwatch, count int) {
				jobs.Run(b, 2, func(ctx context.Context, g *rondo.Group) error {
					var handles []*rondo.Handle
					for tag := 0; tag < count && g.Rank() == first; tag++ {
						handles = append(handles, start(ctx, g, tag))
					}
					return watch.time(ctx, g, func() (err error) {
						for tag := 0; tag < count && g.Rank() != first && err == nil; tag++ {
							_, err = start(ctx, g, tag).Wait()
						}
						return errors.Join(err, waitAll(handles))
					})
				})
			})
		})
	}
}

func BenchmarkClosingGroups(b *testing.B) {
	scaling(b, "group", []int{500, 2000}, func(b *testing.B, watch *stopwatch, count int) {
		jobs.Run(b, 2, func(ctx context.Context, g *rondo.Group) error {
			groups, err := usedGroups(ctx, g, count)
			if err != nil {
				return err
			}
			if g.Rank() == 1 {
				slices.Reverse(groups) // Each then closes groups that the other still has.
			}
			return watch.time(ctx, g, func() error { return closeAll(groups) })
		})
	})
}

func BenchmarkSplit(b *testing.B) {
	scaling(b, "replica", []int{200, 500, 1000}, func(b *testing.B, watch *stopwatch, count int) {
		jobs.RunReplicas(b, 1, count, func(ctx context.Context, g *rondo.Group) error {
			return watch.time(ctx, g, func() error {
				_, err := duplicate(ctx, g)
				return err
			})
		})
	})
}

func BenchmarkDeadlineBesideBusyReplicas(b *testing.B) {
	const deadline = 100 * time.Millisecond
	var latest time.Duration
	for b.Loop() {
		besideABusyPair(b, rondo.Sum, func(ctx context.Context, world, _ *rondo.Group) error {
			for range 10 {
				start := time.Now()
				if err := timeOut(ctx, world, deadline); err != nil {
					return err
				}
				latest = max(latest, time.Since(start)-deadline)
			}
			return nil
		})
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(latest.Seconds()*1000, "ms-late-at-worst")
}
