package parts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/rondo-go/rondo/parts/internal/snapshot"
)

const (
	defaultCopies      = 2
	defaultCommitEvery = 100
	maxParts           = 1 << 20
	maxName            = 4 << 10
	maxTotal           = 64 << 10
)

// A Program says what to do with each part. Every member gives [Run] the same one. It may gain fields.
//
// A part's state is a slice of S, a message is a slice of M, and T is the value that a step combines over all parts. Each
// of the three is a bool, a number, or an array or struct of those, since it travels as the bytes of its memory. Use
// struct{} for one that the program does not need.
//
// The functions run on the goroutine that called Run, and must make no calls on its group. Init, Step, Combine and Done
// may be run again, on any member, and must then give the same result. So all that changes from step to step belongs in
// [Part.State], in a message or in the total. An error or a panic in any function ends Run on every member.
type Program[S, M, T any] struct {
	// Name tells this problem from others of the same shape, as in "heat 2048x2048". A member or a file with another name
	// is refused, so put in it every parameter that the result depends on. It is UTF-8, of up to 4 KiB.
	Name string
	// Parts is the number of parts, from 1 to 2^20. It may change how the total rounds, so keep it fixed. Several for each
	// member keep the load even; very many cost more messages.
	Parts int

	// Init is step 0, which gives a part its first state. It may send messages and return a value, as Step does.
	Init func(ctx context.Context, p *Part[S, M, T]) (T, error)
	// Step advances a part by one step, and returns the part's share of the total.
	Step func(ctx context.Context, p *Part[S, M, T]) (T, error)
	// Combine joins two shares of the total, of which a comes from the lower parts. It is applied along the fixed tree of
	// rondo.ReduceShards. If it is nil, the total is always the zero T.
	Combine func(a, b T) T
	// Done is asked on every member after each step from 1 on, and ends the run by returning true.
	Done func(step int, total T) bool
	// Visit, if set, is given the final state of every part on every member, once each and in order. It must not keep the
	// slice. Leave it out where the state is too large to send to everyone.
	Visit func(part int, state []S) error

	// Copies is how many members keep each part of a commit, its owner included. The default is 2. The program survives
	// Copies-1 deaths at once. Each further copy costs twice the state in memory, and its transfer at each commit.
	Copies int
	// CommitEvery is the number of steps between commits, by default 100. A death repeats at most so many, and a joiner
	// waits at most so many. Fewer spend more of the time on copying.
	CommitEvery int

	// File, if set, is where commits are saved. If any member finds that file, Run resumes from it in place of calling
	// Init, on any number of members. The members may give different paths, and need not share a file system.
	File string
	// SaveEvery is the least number of steps between two commits that go to File. By default all do. The first and the
	// last always do.
	SaveEvery int
}

// terms are what the members' programs must agree on.
type terms struct {
	snapshot.Problem
	Copies      int
	CommitEvery int
	SaveEvery   int
	Combine     presence
	Visit       presence
	File        presence
}

// presence says whether an optional field is set.
type presence bool

// GoString is how a difference reads.
func (p presence) GoString() string {
	if p {
		return "set"
	}
	return "unset"
}

// terms checks the program, and fills in its defaults.
func (p *Program[S, M, T]) terms() (terms, error) {
	state, stateErr := snapshot.Layout[S]()
	message, messageErr := snapshot.Layout[M]()
	total, totalErr := snapshot.Layout[T]()
	return terms{
		Problem:     snapshot.Problem{Name: p.Name, Parts: p.Parts, State: state, Message: message, Total: total},
		Copies:      cmp.Or(p.Copies, defaultCopies),
		CommitEvery: cmp.Or(p.CommitEvery, defaultCommitEvery),
		SaveEvery:   p.SaveEvery,
		Combine:     p.Combine != nil,
		Visit:       p.Visit != nil,
		File:        p.File != "",
	}, cmp.Or(stateErr, messageErr, totalErr, p.check())
}

func (p *Program[S, M, T]) check() error {
	switch {
	case p.Parts < 1 || p.Parts > maxParts:
		return fmt.Errorf("the program has %d parts: set Parts to between 1 and %d", p.Parts, maxParts)
	case p.Init == nil || p.Step == nil || p.Done == nil:
		return errors.New("the program lacks a function: set Init, Step and Done")
	case p.Copies < 0 || p.CommitEvery < 0 || p.SaveEvery < 0:
		return errors.New("one of Copies, CommitEvery and SaveEvery is negative: leave it 0 for its default")
	case p.SaveEvery > 0 && p.File == "":
		return errors.New("the program has SaveEvery and nowhere to save: set File")
	case len(p.Name) > maxName || !utf8.ValidString(p.Name):
		return fmt.Errorf("the program's Name must be UTF-8, of up to %d bytes", maxName)
	case snapshot.Size[T]() > maxTotal:
		return fmt.Errorf("the total has %d bytes, and may have up to %d: send larger values as messages", snapshot.Size[T](), maxTotal)
	}
	return nil
}
