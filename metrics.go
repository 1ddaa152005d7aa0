package rondo

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/rondo-go/rondo/actors"
	pb "github.com/rondo-go/rondo/messages"
)

// WithMetrics registers the worker's Prometheus metrics with r. Workers that
// share a registry add to the same series. Without it or RONDO_METRICS_ADDR
// nothing is measured for them.
func WithMetrics(r prometheus.Registerer) Option { return func(o *options) { o.registry = r } }

// metrics is the [actors.Meter] of a worker.
type metrics struct {
	calls, views, waits *prometheus.CounterVec
	latency             *prometheus.HistogramVec
	sent, redos         prometheus.Counter
	replicas            prometheus.Gauge

	mu    sync.Mutex
	peers map[uint32]prometheus.Counter // of waits
}

func newMetrics(r prometheus.Registerer) (*metrics, error) {
	var err error
	counter := func(name, help string) prometheus.CounterOpts {
		return prometheus.CounterOpts{Namespace: "rondo", Name: name, Help: help}
	}
	m := &metrics{
		calls: register(r, &err, prometheus.NewCounterVec(
			counter("calls_total", "Calls that ended, by name and outcome."), []string{"call", "outcome"})),
		views: register(r, &err, prometheus.NewCounterVec(
			counter("view_changes_total", "Views installed, by their first cause."), []string{"cause"})),
		waits: register(r, &err, prometheus.NewCounterVec(
			counter("peer_wait_seconds_total", "Time that calls waited for each replica's chunks."), []string{"replica"})),
		latency: register(r, &err, prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Namespace: "rondo", Name: "call_duration_seconds", Help: "Time from a call's beginning to its outcome.",
			Buckets: prometheus.ExponentialBuckets(4e-6, 4, 13),
		}, []string{"call"})),
		sent:  register(r, &err, prometheus.NewCounter(counter("sent_bytes_total", "Payload sent to other replicas."))),
		redos: register(r, &err, prometheus.NewCounter(counter("redos_total", "Calls begun again after a view change."))),
		replicas: register(r, &err, prometheus.NewGauge(prometheus.GaugeOpts{
			Namespace: "rondo", Name: "replicas", Help: "Replicas in the job.",
		})),
		peers: map[uint32]prometheus.Counter{},
	}
	return m, err
}

// register returns the collector that r ends up with, which may be an earlier worker's.
func register[C prometheus.Collector](r prometheus.Registerer, failure *error, collector C) C {
	err := r.Register(collector)
	if taken, ok := errors.AsType[prometheus.AlreadyRegisteredError](err); ok {
		if existing, ok := taken.ExistingCollector.(C); ok {
			return existing
		}
	}
	if err != nil {
		*failure = fmt.Errorf("rondo: cannot register the metrics; free the names that begin with rondo_: %w", err)
	}
	return collector
}

func (m *metrics) Called(name string, took time.Duration, failed bool) {
	outcome := "ok"
	if failed {
		outcome = "error"
	}
	m.calls.WithLabelValues(name, outcome).Inc()
	m.latency.WithLabelValues(name).Observe(took.Seconds())
}

func (m *metrics) Redone()        { m.redos.Inc() }
func (m *metrics) Sent(bytes int) { m.sent.Add(float64(bytes)) }

func (m *metrics) Waited(replica uint32, d time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.peers[replica] == nil {
		m.peers[replica] = m.waits.WithLabelValues(strconv.Itoa(int(replica)))
	}
	m.peers[replica].Add(d.Seconds())
}

// ViewChanged also drops the series of replicas that have gone, so that a long
// elastic job does not pile them up.
func (m *metrics) ViewChanged(cause actors.Cause, view *pb.View) {
	members := actors.Compare(nil, view).Members
	m.views.WithLabelValues(string(cause)).Inc()
	m.replicas.Set(float64(len(members)))
	m.mu.Lock()
	defer m.mu.Unlock()
	for replica := range m.peers {
		if _, present := slices.BinarySearch(members, replica); !present {
			m.waits.DeleteLabelValues(strconv.Itoa(int(replica)))
			delete(m.peers, replica)
		}
	}
}
