// Package liveness checks, with real processes, that one worker's trouble does not cost the job a healthy worker.
package liveness

import (
	"testing"

	"github.com/rondo-go/rondo/tests/internal/procs"
)

func TestMain(m *testing.M) { procs.Main(m) }
