// Package functions_test checks remote functions, and the tensors that they carry.
package functions_test

import (
	"testing"

	"github.com/rondo-go/rondo/tests/internal/procs"
)

func TestMain(m *testing.M) { procs.Main(m) }
