// Package fleets_test checks what fleets and services need: leaving on cancel,
// interruption, eviction, peers with no ranks, and handing over.
package fleets_test

import (
	"testing"

	"github.com/rondo-go/rondo/tests/internal/procs"
)

func TestMain(m *testing.M) { procs.Main(m) }
