package rondo

import (
	"fmt"
	"log/slog"
	"math"
	"net"
	"strconv"
	"strings"

	"github.com/rondo-go/rondo/internal/logqueue"
)

// observing holds the settings that show what a worker does, with no change to its program.
type observing struct {
	metricsAddress string // A host and a port, or empty.
	traceDirectory string
}

var logLevels = map[string]slog.Level{
	"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "warning": slog.LevelWarn, "error": slog.LevelError,
	"off": math.MaxInt,
}

func (s *settings) readObserving(env *environment) {
	if level, set := logLevels[read(env, "RONDO_LOG", "", parseLogLevel)]; set {
		s.logger = slog.New(logqueue.AtLevel(s.logger.Handler(), level))
	}
	s.metricsAddress = read(env, "RONDO_METRICS_ADDR", "", parseMetricsAddress)
	// A path keeps its case.
	s.traceDirectory = strings.Trim(env.get("RONDO_TRACE_DIR"), " \t\r\n\"'\ufeff")
}

func parseLogLevel(text string) (string, error) {
	if _, known := logLevels[text]; !known {
		return "", fmt.Errorf("%.80q is not a level: give debug, info, warn, error or off", text)
	}
	return text, nil
}

// parseMetricsAddress takes a port by itself for one on loopback, since the metrics are served to anybody who asks.
func parseMetricsAddress(text string) (string, error) {
	address := strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(text, "http://"), "/metrics"), "/")
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, splitErr := net.SplitHostPort(address)
	number, err := strconv.ParseUint(strings.TrimSpace(port), 10, 16)
	if splitErr != nil || err != nil {
		return "", fmt.Errorf("%.80q is not an address: give a port, as in 9464, or a host and a port, as in 0.0.0.0:9464", text)
	}
	if host = strings.TrimSpace(host); host == "" {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, strconv.FormatUint(number, 10)), nil
}
