// Package snippet has what the manual's Go snippets take for granted. Any snippet
// may use these packages, though a whole file must import them itself. One that
// is a list of statements may use these names too.
package snippet

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"iter"
	"log"
	"math/rand/v2"
	"os/signal"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/cluster"
	"github.com/rondo-go/rondo/function"
	"github.com/rondo-go/rondo/parts"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/strategy"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/topology"
)

var (
	ctx     context.Context
	g       *rondo.Group
	t       *testing.T
	err     error
	x       []float32
	path    string
	shards  int
	steps   int
	state   programState
	cache   interface{ load(shard int) }
	library function.Library

	fn, serve, solve func(context.Context, *rondo.Group) error
	train            func(context.Context, *strategy.Strategy) error
	doOtherWork      func()

	firstGuess func(part int) []float64
	sendEdges  func(*parts.Part[float64, float64, float64])
	relax      func(state []float64, inbox iter.Seq2[int, []float64]) float64
)

type programState struct{ Step int }

func (*programState) MarshalBinary() ([]byte, error)              { return nil, nil }
func (*programState) UnmarshalBinary([]byte) error                { return nil }
func (*programState) advance(context.Context, *rondo.Group) error { return nil }
