package rondo

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"testing"
	"unicode/utf8"
)

var tidySettings = map[string]string{
	"RONDO_TRANSPORT": "tcp", "RONDO_ALGORITHM": "ring", "RONDO_CHUNK_SIZE": "4096", "RONDO_FAILURE_TIMEOUT": "1.5s",
	"RONDO_START_TIMEOUT": "1m", "RONDO_STALL_WARNING": "500ms", "RONDO_PLAINTEXT": "true", "RONDO_MAJORITY": "yes",
	"RONDO_ZONE": "eu-west-1a", "RONDO_WINDOW": "2000000", "RONDO_APP_VERSION": "v2.1", "RONDO_STRAGGLER_TIMEOUT": "30s",
	"RONDO_METRICS_ADDR": "localhost:9464", "RONDO_LOG": "off",
}

func readOneSetting(name, value string) (*settings, error) {
	return readSettings(func(asked string) string { return map[string]string{name: value}[asked] }, nil)
}

func describeSettings(s *settings) string {
	return fmt.Sprint(s.shared(), s.startTimeout, s.stallWarning, s.plaintext, s.zone, s.window,
		s.appVersion, s.stragglerTimeout, s.metricsAddress, s.logger.Enabled(context.Background(), slog.LevelError))
}

func TestUntidySettingsMeanTheSame(t *testing.T) {
	defaults, _ := readOneSetting("", "")
	for name, value := range tidySettings {
		want, err := readOneSetting(name, value)
		if err != nil || describeSettings(want) == describeSettings(defaults) {
			t.Fatalf("%s=%s has no effect: %v", name, value, err)
		}
		for _, untidy := range []string{value + "\r\n", " " + value + "\t", `"` + value + `"`, "' " + value + "'", "\ufeff" + value, strings.ToUpper(value)} {
			if got, err := readOneSetting(name, untidy); err != nil || describeSettings(got) != describeSettings(want) {
				t.Errorf("%s=%q gives %s, %v", name, untidy, describeSettings(got), err)
			}
		}
	}
}

func TestAChunkSizeOfZeroIsNotTakenForNone(t *testing.T) {
	if s, err := readOneSetting("RONDO_CHUNK_SIZE", "0"); err == nil {
		t.Errorf("it gives %s", describeSettings(s))
	}
}

func TestAZoneIsAShortNameOrPerHost(t *testing.T) {
	for _, value := range []string{"per-host", "Per Host", "PER_HOST", "perhost"} {
		if s, err := readOneSetting("RONDO_ZONE", value); err != nil || s.zone != "per-host" {
			t.Errorf("%q gives %q, %v", value, s.zone, err)
		}
	}
	for _, value := range []string{strings.Repeat("z", maxZone+1), "east\nwest"} {
		if _, err := readOneSetting("RONDO_ZONE", value); err == nil || !strings.Contains(err.Error(), "up to 64 bytes") {
			t.Errorf("%q gives %v", value, err)
		}
	}
}

func withinLimits(s *settings) bool {
	_, _, err := net.SplitHostPort(s.metricsAddress)
	return (s.chunk == 0 || minChunk <= s.chunk && s.chunk <= maxChunk) && minWindow <= s.window && s.window <= maxWindow &&
		min(s.failureTimeout, s.startTimeout, s.stallWarning) > 0 && s.stragglerTimeout >= 0 && (s.metricsAddress == "" || err == nil) &&
		// These two travel in protobuf strings, which must be UTF-8.
		len(s.zone) <= maxZone && len(s.appVersion) <= maxAppVersion && utf8.ValidString(s.zone) && utf8.ValidString(s.appVersion)
}

// A value is either refused by its variable's name, or within the limits.
func FuzzSettings(f *testing.F) {
	for _, value := range tidySettings {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		for name := range tidySettings {
			s, err := readOneSetting(name, value)
			switch {
			case err != nil && !strings.Contains(err.Error(), name):
				t.Errorf("%s=%q: the error does not name it: %v", name, value, err)
			case err == nil && !withinLimits(s):
				t.Errorf("%s=%q gives %s", name, value, describeSettings(s))
			}
		}
	})
}
