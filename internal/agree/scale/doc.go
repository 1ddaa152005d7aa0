// Package scale measures what view changes cost in jobs of thousands of ranks.
//
// Its tests run the real state machines of package agree on a modelled network. Unlike
// package sim it has no random faults and checks few promises, so that each event costs
// the same in a job of any size.
package scale
