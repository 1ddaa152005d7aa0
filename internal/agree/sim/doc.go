// Package sim is the deterministic simulator of package agree. It consists of
// tests only.
//
// A seed fixes a job, its program and its faults. The simulator runs the
// production machines and ledgers over a modelled network and data plane,
// checks the promises at every step, and requires that every worker ends once
// the faults have healed.
//
//	go test ./internal/agree/sim                           # thousands of seeds
//	go test ./internal/agree/sim -run Seeds -seed 7        # replay one, with a trace
//	go test ./internal/agree/sim -run Seeds -first 5000 -seeds 20 -workers 64
//	go test ./internal/agree/sim -run Fleets -seeds 50000  # with withdrawals, interruptions and evictions
//	go test ./internal/agree/sim -run Mutants -mutants 100000 -v # remove each safety rule
package sim
