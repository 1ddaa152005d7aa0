// Package parts runs programs whose state is divided among the members of a group, such as solvers and graph algorithms,
// and keeps that state when members die.
//
// The state is cut into numbered parts, many more than there are members. A [Program] says what one step does to one part:
// it reads the messages that other parts sent in the step before, changes its state, sends messages, and returns a value
// that is combined over all parts. A program addresses parts, and never learns which member has them.
//
// Every so many steps, [Run] commits: it copies each part to other members. After a death all go back to the last commit,
// and the survivors share out the dead member's parts. Joiners take parts from the busiest members. Messages and totals
// have a fixed order, so the result has the same bits for any members, whoever dies and whoever joins.
//
// docs/partitioned.md has the costs and the limits, and docs/internals/parts.md the format on disk.
package parts
