// Package launch runs a job's workers as child processes on this host.
package launch

import (
	"cmp"
	"io"
)

// MaxWorkers is the most founders that a job may have.
const MaxWorkers = 1024

// A Plan describes a job.
type Plan struct {
	// Command is a program or a Go package directory, and its arguments.
	Command []string
	// Env holds NAME=value settings that every worker gets.
	Env []string
	// Workers is the number of founders, from 1 to MaxWorkers.
	Workers int
	// Restarts is the most dead or terminated workers to replace.
	Restarts int
	Events   []Event
	// Prefix puts the worker's number before each line.
	Prefix         bool
	Stdout, Stderr io.Writer
}

// Run runs the job to its end, and takes over the process's signals meanwhile.
// If the job did not succeed it returns why, and the status to exit with.
func Run(plan Plan) (status int, err error) {
	dir, err := newScratch()
	if err != nil {
		return 1, err
	}
	defer dir.remove()
	program, err := findProgram(plan.Command[0], dir.path, plan.Stderr)
	if err != nil {
		return 1, err
	}
	out := newConsole(plan.Stdout, plan.Stderr, plan.Prefix)
	result := newJob(plan, program, dir.path, out).run()
	if err := out.close(); err != nil {
		result.fail(1, err)
	}
	return result.status, result.err
}

// An outcome keeps the first reason that a job failed for.
type outcome struct {
	status int
	err    error
}

func (o *outcome) fail(status int, err error) {
	o.status, o.err = cmp.Or(o.status, status), cmp.Or(o.err, err)
}
