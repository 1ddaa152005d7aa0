package calls_test

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
)

// seriesOf names each series as name{label values}. A histogram gives its count.
func seriesOf(t *testing.T, registry *prometheus.Registry) map[string]float64 {
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	series := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			var labels []string
			for _, label := range m.GetLabel() {
				labels = append(labels, label.GetValue())
			}
			series[fmt.Sprintf("%s{%s}", family.GetName(), strings.Join(labels, ","))] =
				m.GetCounter().GetValue() + m.GetGauge().GetValue() + float64(m.GetHistogram().GetSampleCount())
		}
	}
	return series
}

func TestMetricsCountCallsBytesRedosAndViews(t *testing.T) {
	const length = 1 << 18
	registry, measured := prometheus.NewRegistry(), make(chan struct{})
	begun, finished := make(chan struct{}, 2), make(chan struct{}, 2)
	c := rondotest.Start(t, 3, func(ctx context.Context, g *rondo.Group) error {
		x := make([]int32, length)
		if g.ID() == 2 {
			<-begun
			<-begun
			rondotest.From(ctx).Kill(2)
			return nil
		}
		redone := rondo.StartAllReduce(ctx, g, x, x, rondo.Sum)
		begun <- struct{}{}
		if _, err := redone.Wait(); err != nil {
			return err
		}
		if _, err := rondo.AllReduce(ctx, g, x, x, rondo.Mean); err == nil {
			return fmt.Errorf("a mean of integers succeeded")
		}
		finished <- struct{}{}
		<-measured
		return nil
	}, rondo.WithMetrics(registry))
	<-finished
	<-finished
	got := seriesOf(t, registry)
	close(measured)
	c.Wait()
	for name, want := range map[string]float64{
		"rondo_calls_total{AllReduce,ok}": 2, "rondo_calls_total{AllReduce,error}": 2, "rondo_call_duration_seconds{AllReduce}": 4,
		"rondo_view_changes_total{formed}": 3, "rondo_view_changes_total{died}": 2, "rondo_replicas{}": 2, "rondo_redos_total{}": 2,
	} {
		if got[name] != want {
			t.Errorf("%s is %v, want %v", name, got[name], want)
		}
	}
	_, keepsTheDead := got["rondo_peer_wait_seconds_total{2}"]
	waited := got["rondo_peer_wait_seconds_total{0}"] + got["rondo_peer_wait_seconds_total{1}"]
	if got["rondo_sent_bytes_total{}"] < 2*4*length || waited <= 0 || keepsTheDead {
		t.Errorf("bytes or waits are wrong in %v", got)
	}
}

func TestMetricsWhoseNamesAreTakenFailTheStart(t *testing.T) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.NewGauge(prometheus.GaugeOpts{Name: "rondo_calls_total"}))
	if _, err := rondo.Join(t.Context(), rondo.WithMetrics(registry)); err == nil || !strings.Contains(err.Error(), "rondo_calls_total") {
		t.Fatalf("got %v", err)
	}
}

func TestEventsTellAWorkerThatMakesNoCalls(t *testing.T) {
	leave := make(chan struct{})
	rondotest.Run(t, 4, func(ctx context.Context, g *rondo.Group) error {
		if g.ID() != 0 {
			select {
			case <-leave:
			case <-ctx.Done():
			}
			return nil
		}
		next, stop := iter.Pull(rondo.Events(ctx, g))
		defer stop()
		expect := func(want rondo.Event) {
			got, _ := next()
			if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(want, "Epoch")); diff != "" {
				t.Error(diff)
			}
		}
		expect(rondo.Event{Members: []rondo.ID{0, 1, 2, 3}})
		rondotest.From(ctx).Kill(2)
		expect(rondo.Event{Members: []rondo.ID{0, 1, 3}, Lost: []rondo.ID{2}})
		// A reader that is away for two changes gets one event.
		close(leave)
		for event := range rondo.Events(ctx, g) {
			if slices.Equal(event.Members, []rondo.ID{0}) {
				break
			}
		}
		expect(rondo.Event{Members: []rondo.ID{0}, Left: []rondo.ID{1, 3}})
		return nil
	})
}
