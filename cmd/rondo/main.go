// Rondo starts, measures and inspects fault-tolerant all-reduce jobs.
//
// Run "rondo --help" for its commands.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

func main() {
	if err := newRootCommand().Execute(); err != nil {
		// The library's errors bring the prefix with them.
		fmt.Fprintln(os.Stderr, "rondo:", strings.TrimPrefix(err.Error(), "rondo: "))
		os.Exit(exitStatus(err))
	}
}

// A statusError chooses the status that the command exits with.
type statusError struct {
	error
	status int
}

func exitStatus(err error) int {
	if e, ok := errors.AsType[statusError](err); ok {
		return e.status
	}
	return 1
}
