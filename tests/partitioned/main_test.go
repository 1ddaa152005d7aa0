// Package partitioned_test checks package parts against a serial reference, under deaths, joins and damaged files.
package partitioned_test

import (
	"testing"

	"github.com/rondo-go/rondo/tests/internal/procs"
)

func TestMain(m *testing.M) { procs.Main(m) }
