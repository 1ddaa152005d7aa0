// Package strategy_test checks package strategy, on every layout of workers and replicas.
package strategy_test

import (
	"testing"

	"github.com/rondo-go/rondo/tests/internal/procs"
)

func TestMain(m *testing.M) { procs.Main(m) }
