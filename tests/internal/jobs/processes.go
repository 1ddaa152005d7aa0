package jobs

import (
	"context"
	"runtime"
	"strconv"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

// Program registers a worker program whose arguments are numbers.
func Program(name string, fn func(ctx context.Context, g *rondo.Group, args []int) error) procs.Command {
	return procs.Register(name, func(words []string) error {
		args := make([]int, len(words))
		for i, word := range words {
			args[i], _ = strconv.Atoi(word)
		}
		return rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error { return fn(ctx, g, args) })
	})
}

// Transports lists the values of RONDO_TRANSPORT that work on this system.
func Transports() []string {
	if runtime.GOOS == "linux" {
		return []string{"remoting", "tcp", "shm"}
	}
	return []string{"remoting", "tcp"}
}

// Patient is a setting that keeps a starved worker from being taken for a dead one.
const Patient = "RONDO_FAILURE_TIMEOUT=1m"
