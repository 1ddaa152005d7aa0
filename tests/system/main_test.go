//go:build system

// Package system holds the tests that need root or installed programs.
package system

import (
	"testing"

	"github.com/rondo-go/rondo/tests/internal/procs"
)

func TestMain(m *testing.M) { procs.Main(m) }
