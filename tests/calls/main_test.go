// Package calls_test checks what each call computes, and how it fails.
package calls_test

import (
	"testing"

	"github.com/rondo-go/rondo/tests/internal/procs"
)

func TestMain(m *testing.M) { procs.Main(m) }
