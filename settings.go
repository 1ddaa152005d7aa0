package rondo

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/cluster"
	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/topology"
)

const (
	maxReplicas   = 1024
	maxZone       = 64 // Every view carries each worker's zone.
	maxAppVersion = 64

	minChunk, maxChunk = 64, 512 << 10

	minWindow, defaultWindow, maxWindow = 1 << 20, 128 << 20, 1 << 30
)

// settings are a worker's options and variables, checked.
type settings struct {
	options
	cluster.Config
	observing
	transport  link.Transport
	algorithm  topology.Algorithm
	chunk      int // 0 if not set
	zone       string
	appVersion string
	window     int

	failureTimeout, startTimeout, stallWarning, stragglerTimeout time.Duration

	plaintext, majority bool
	notify              string // a launcher's Unix socket, to be dialled once the job has formed
}

func readSettings(getenv func(string) string, opts []Option) (*settings, error) {
	s := &settings{options: collectOptions(opts)}
	s.logger = cmp.Or(s.logger, slog.Default())
	env := &environment{overrides: s.variables, getenv: getenv}
	s.transport = read(env, "RONDO_TRANSPORT", link.Auto, link.ParseTransport)
	s.algorithm = read(env, "RONDO_ALGORITHM", topology.Auto, topology.ParseAlgorithm)
	s.zone = read(env, "RONDO_ZONE", "", parseZone)
	s.appVersion = read(env, "RONDO_APP_VERSION", "", parseAppVersion)
	s.chunk = read(env, "RONDO_CHUNK_SIZE", 0, bytesBetween(minChunk, maxChunk))
	s.window = read(env, "RONDO_WINDOW", defaultWindow, bytesBetween(minWindow, maxWindow))
	s.failureTimeout = read(env, "RONDO_FAILURE_TIMEOUT", 5*time.Second, parseDuration)
	s.startTimeout = read(env, "RONDO_START_TIMEOUT", 2*time.Minute, parseDuration)
	s.stallWarning = read(env, "RONDO_STALL_WARNING", 10*time.Second, parseDuration)
	s.stragglerTimeout = read(env, "RONDO_STRAGGLER_TIMEOUT", 0, parseDurationOrOff)
	s.plaintext = read(env, "RONDO_PLAINTEXT", false, parseSwitch)
	s.majority = read(env, "RONDO_MAJORITY", false, parseSwitch)
	s.readObserving(env)
	s.notify = env.get("RONDO_NOTIFY")
	var err error
	s.Config, err = cluster.Resolve(env.get)
	return s, errors.Join(err, env.err, s.checkCounts())
}

func (s *settings) checkCounts() error {
	switch {
	case s.replicas < 1 || s.replicas > maxReplicas:
		return fmt.Errorf("rondo: WithReplicas(%d): a worker runs from 1 to %d replicas", s.replicas, maxReplicas)
	case s.minReplicas < 0:
		return fmt.Errorf("rondo: WithMinReplicas(%d): the minimum cannot be negative", s.minReplicas)
	}
	return nil
}

// shared spells out the settings that all workers of a job must have alike.
func (s *settings) shared() string {
	chunk := "default"
	if s.chunk != 0 {
		chunk = strconv.Itoa(s.chunk)
	}
	return fmt.Sprintf("transport %v, algorithm %v, chunk size %s, failure timeout %v, majority %v, minimum replicas %d",
		s.transport, s.algorithm, chunk, s.failureTimeout, s.majority, s.minReplicas)
}

// environment reads variables, and gathers what is wrong with them.
type environment struct {
	overrides map[string]string
	getenv    func(string) string
	err       error
}

func (e *environment) get(name string) string {
	if value, ok := e.overrides[name]; ok {
		return value
	}
	return e.getenv(name)
}

func read[T link.Transport | topology.Algorithm | int | time.Duration | bool | string](
	e *environment, name string, fallback T, parse func(string) (T, error),
) T {
	text := strings.ToLower(strings.Trim(e.get(name), " \t\r\n\"'\ufeff"))
	if text == "" {
		return fallback
	}
	value, err := parse(text)
	if err != nil {
		e.err = errors.Join(e.err, fmt.Errorf("rondo: %s: %w", name, err))
	}
	return value
}

func bytesBetween(least, most int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("%q is not a number of bytes from %d to %d: write it in digits, with no unit", text, least, most)
		}
		return n, nil
	}
}

func parseZone(text string) (string, error) {
	if len(text) > maxZone || strings.ContainsFunc(text, unicode.IsControl) {
		return "", fmt.Errorf("%.80q is not a zone: give %s, or a name of one line and up to %d bytes", text, actors.ZonePerHost, maxZone)
	}
	if strings.NewReplacer(" ", "", "-", "", "_", "").Replace(text) == "perhost" {
		return actors.ZonePerHost, nil
	}
	return text, nil
}

func parseAppVersion(text string) (string, error) {
	if len(text) > maxAppVersion || strings.ContainsFunc(text, unicode.IsControl) {
		return "", fmt.Errorf("%.80q is not a version: give a name of one line and up to %d bytes", text, maxAppVersion)
	}
	return text, nil
}

func parseDuration(text string) (time.Duration, error) {
	const shortest, longest = 50 * time.Millisecond, 1000 * time.Hour
	d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil || d < shortest || d > longest {
		return 0, fmt.Errorf("%q is not a time from 50ms to 1000h; give a unit, as in 5s", text)
	}
	return d, nil
}

func parseDurationOrOff(text string) (time.Duration, error) {
	if d, err := time.ParseDuration(strings.ReplaceAll(text, " ", "")); text == "off" || err == nil && d == 0 {
		return 0, nil
	}
	return parseDuration(text)
}

func parseSwitch(text string) (bool, error) {
	switch text {
	case "1", "true", "yes", "on":
		return true, nil
	case "0", "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", text)
}
