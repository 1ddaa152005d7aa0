// Package processes_test starts, kills and freezes real worker processes, and runs the command and the examples.
package processes_test

import (
	"testing"

	"github.com/rondo-go/rondo/tests/internal/procs"
)

func TestMain(m *testing.M) { procs.Main(m) }
