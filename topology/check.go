package topology

import "fmt"

// Cost is what a set of schedules spends on one call. Bytes are counted as
// multiples of one buffer, so they are zero for a [Barrier].
type Cost struct {
	// Steps is the length of the longest chain of messages in which each is
	// sent only after the one before has arrived.
	Steps int
	// Busiest is what the rank that sends most sends.
	Busiest float64
	// Total is what all ranks send together.
	Total float64
}

// Check runs one schedule per rank on symbolic data, and returns their cost if
// it can prove that:
//
//   - every output holds each contribution that it should, exactly once, and in
//     rank order if the spec is Ordered or a scan;
//   - all outputs of an [AllReduce] are the same expression, operand order
//     included, and those of [ReduceShards] are the fixed tree over shards;
//   - no rank ends an AllReduce or a [Barrier] before it has heard, perhaps
//     through others, from every rank;
//   - there is no deadlock, and every message is received, in the order of Seq;
//   - data stays in the same parts of buffers of the same length, and each entry
//     in slots that are meant for it;
//   - no step writes an input, reads what was never written, or conflicts with
//     another step of its round.
//
// It ignores spec.Algorithm, so it can check schedules from any source.
func Check(spec Spec, layout Layout, schedules []*Schedule) (Cost, error) {
	if err := spec.validate(layout); err != nil {
		return Cost{}, err
	}
	if len(schedules) != spec.Ranks {
		return Cost{}, fmt.Errorf("topology: %d schedules for %d ranks: give one per rank", len(schedules), spec.Ranks)
	}
	cost, err := prove(spec, schedules)
	if err != nil {
		return Cost{}, fmt.Errorf("topology: wrong %v schedule: %w", spec.Collective, err)
	}
	return cost, nil
}

func prove(spec Spec, schedules []*Schedule) (Cost, error) {
	for rank := range schedules {
		if err := inspect(spec, schedules, rank); err != nil {
			return Cost{}, fmt.Errorf("rank %d: %w", rank, err)
		}
	}
	sim := newSimulation(spec, schedules)
	if err := sim.run(); err != nil {
		return Cost{}, err
	}
	if err := sim.verify(); err != nil {
		return Cost{}, err
	}
	return sim.cost(), nil
}

// atStep says where in a schedule an error lies.
func atStep(round, step int, err error) error {
	return fmt.Errorf("round %d, step %d: %w", round, step, err)
}
