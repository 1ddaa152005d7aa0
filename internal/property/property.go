// Package property runs property tests from a fixed seed, so that a commit's tests pass or fail alike on every run.
// To search further, give go test -rapid.seed 0 and -rapid.checks.
package property

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// This runs before the command line is parsed, which can therefore name another seed.
func init() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}

// Check is [rapid.Check], from that seed.
func Check(t *testing.T, holds func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, holds)
}
