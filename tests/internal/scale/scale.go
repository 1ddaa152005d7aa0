// Package scale says how much the tests do. It holds the -long flag, which every package of tests takes.
package scale

import (
	"flag"

	"github.com/rondo-go/rondo/internal/race"
)

// Long is the -long flag.
var Long = flag.Bool("long", false, "also run the soaks and the tests that need minutes or many GiB")

// Factor is how many times more the seeded tests do with -long.
func Factor() int {
	if *Long {
		return 20
	}
	return 1
}

// Repeats returns count, or a fifth of it under the race detector, which makes each repeat ten times dearer.
func Repeats(count int) int {
	if race.Enabled {
		return count / 5
	}
	return count
}
