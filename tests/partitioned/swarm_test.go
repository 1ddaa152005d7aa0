package partitioned_test

import (
	"context"
	"slices"

	"github.com/rondo-go/rondo/parts"
)

// A particle has padding, and a message another type than the state.
type particle struct {
	Hops int32
	Mass float64
}

type (
	cell    = parts.Part[float64, particle, float64]
	program = parts.Program[float64, particle, float64]
)

// swarm is a program whose result shows any message that is lost, repeated or out of order, and any total that is combined
// in another order. Its states change length, and who sends to whom changes at each step.
type swarm struct {
	parts, steps int
	ballast      int // Further elements in each state.
}

var small = swarm{parts: 13, steps: 10}

// uneven is neither associative nor commutative.
func uneven(a, b float64) float64 { return float64(0.75*a) + float64(0.3*b) }

// advance is one step of one part. Step 0 has no state and no messages.
func (s swarm) advance(index, step int, total float64, state []float64, inbox []particle, send func(int, particle)) ([]float64, float64) {
	mass := float64(index+1)/7 + total/128
	for _, x := range state {
		mass = uneven(mass, x/4)
	}
	for _, p := range inbox {
		mass = uneven(mass, p.Mass/float64(p.Hops))
	}
	for i := range (index + step) % 5 {
		send((index*step+i/2*3)%s.parts, particle{Hops: int32(i + 1), Mass: mass})
	}
	state = append(state, mass)
	if step == 0 {
		state = append(slices.Repeat(state, s.ballast), mass)
	}
	if (index+step)%4 == 0 {
		state = state[min(3, len(state)):]
	}
	return state, mass
}

func (s swarm) program() program {
	step := func(_ context.Context, c *cell) (share float64, _ error) {
		var inbox []particle
		for from, particles := range c.Inbox() {
			inbox = append(append(inbox, particle{Hops: 1, Mass: float64(from)}), particles...)
			clear(particles) // A step may overwrite its messages, which must not harm a commit.
		}
		c.State, share = s.advance(c.Index, c.Step, c.Total, c.State, inbox, func(to int, p particle) { c.Send(to, p) })
		return share, nil
	}
	return program{
		Name: "swarm", Parts: s.parts, Init: step, Step: step, Combine: uneven, CommitEvery: 3,
		Done: func(step int, _ float64) bool { return step >= s.steps },
	}
}

// outcome is all that a run gives.
type outcome struct {
	Result parts.Result[float64]
	States [][]float64
}

// serial works out the outcome with no help from Rondo.
func (s swarm) serial() outcome {
	o := outcome{States: make([][]float64, s.parts)}
	inboxes := make([][]particle, s.parts)
	for step := range s.steps + 1 {
		next := make([][]particle, s.parts)
		shares := make([]float64, s.parts)
		for from := range s.parts {
			begun := map[int]bool{}
			o.States[from], shares[from] = s.advance(from, step, o.Result.Total, o.States[from], inboxes[from], func(to int, p particle) {
				if !begun[to] {
					next[to] = append(next[to], particle{Hops: 1, Mass: float64(from)})
				}
				begun[to] = true
				next[to] = append(next[to], p)
			})
		}
		inboxes = next
		o.Result = parts.Result[float64]{Steps: step, Total: pairwise(shares)}
	}
	return o
}

// pairwise combines neighbours, then neighbouring pairs, and so on.
func pairwise(values []float64) float64 {
	for width := 1; width < len(values); width *= 2 {
		for i := 0; i+width < len(values); i += 2 * width {
			values[i] = uneven(values[i], values[i+width])
		}
	}
	return values[0]
}
