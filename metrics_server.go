package rondo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/rondo-go/rondo/internal/forks"
)

const (
	// metricsPorts is how many ports a worker tries. The workers of a host usually have the same variables.
	metricsPorts = 256
	// scrapeTimeout is how long a client may take over a request or an answer, or stay idle.
	scrapeTimeout = 30 * time.Second
)

// A metricsServer serves one worker's metrics over HTTP.
type metricsServer struct {
	registry *prometheus.Registry
	server   *http.Server
	stopped  chan struct{}
}

func serveMetrics(address string, logger *slog.Logger) (*metricsServer, error) {
	listener, moved, err := listenFrom(address)
	if err != nil {
		return nil, fmt.Errorf("rondo: RONDO_METRICS_ADDR: give a free port, at an address of this host: %w", err)
	}
	if moved {
		logger.Info("rondo: serving the metrics", "url", "http://"+listener.Addr().String()+"/metrics")
	}
	m := &metricsServer{registry: prometheus.NewRegistry(), stopped: make(chan struct{})}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	m.server = &http.Server{
		Handler: mux, ReadTimeout: scrapeTimeout, WriteTimeout: scrapeTimeout, MaxHeaderBytes: 16 << 10,
		ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
		ConnState: func(conn net.Conn, state http.ConnState) {
			if socket, ok := conn.(syscall.Conn); ok && state == http.StateNew {
				forks.NoteConn(socket)
			}
		},
	}
	go func() {
		defer close(m.stopped)
		if err := m.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			logger.Warn("rondo: the metrics are no longer served", "error", err)
		}
	}()
	return m, nil
}

// listenFrom takes the first free port from that of a checked address on, and reports whether that is another.
func listenFrom(address string) (listener net.Listener, moved bool, err error) {
	host, text, _ := net.SplitHostPort(address)
	first, _ := strconv.Atoi(text)
	config := net.ListenConfig{Control: forks.Control}
	for port := first; port < first+metricsPorts && port <= math.MaxUint16; port++ {
		listener, err = config.Listen(context.Background(), "tcp", net.JoinHostPort(host, strconv.Itoa(port)))
		if !errors.Is(err, syscall.EADDRINUSE) {
			return listener, port != first || first == 0, err
		}
	}
	return nil, false, err
}

// close accepts nil.
func (m *metricsServer) close() {
	if m != nil {
		_ = m.server.Close() // Nothing is lost if the listener has failed already.
		<-m.stopped
	}
}

// alongWith returns where to register the metrics, so that both the server and the program's registry, if any, have them.
func (m *metricsServer) alongWith(program prometheus.Registerer) prometheus.Registerer {
	if program == nil {
		return m.registry
	}
	return mirrored{program, m.registry}
}

// mirrored copies to a second registry whichever collector the first ends up with.
type mirrored struct {
	prometheus.Registerer
	mirror *prometheus.Registry
}

func (m mirrored) Register(collector prometheus.Collector) error {
	err := m.Registerer.Register(collector)
	if taken, ok := errors.AsType[prometheus.AlreadyRegisteredError](err); ok {
		collector = taken.ExistingCollector
	}
	return errors.Join(err, m.mirror.Register(collector))
}
