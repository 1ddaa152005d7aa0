package topology

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
)

// simulation runs inspected schedules on symbolic values. The steps of a round
// are independent and sends never wait, so every order of execution gives the
// same outcome, and trying one is a proof.
type simulation struct {
	expressions
	spec  Spec
	parts int
	ranks []process
	ready []int // ranks that can go on
}

// process is the state of one rank.
type process struct {
	rank        int
	rounds      [][]Step
	round, next int  // the step to run next
	begun       bool // the round's sends are done
	blocked     bool // the next step lacks its message

	slots                  []int
	output, scratch, relay []value
	inbox                  inbox
	past                   past
	partsSent              int
}

// past is what came before a point in a rank's run.
type past struct {
	steps int
	heard *big.Int // an immutable set of ranks; nil unless in a barrier
}

func (p *past) learn(sender past) {
	p.steps = max(p.steps, sender.steps+1)
	if p.heard != nil {
		p.heard = new(big.Int).Or(p.heard, sender.heard)
	}
}

func newSimulation(spec Spec, schedules []*Schedule) *simulation {
	s := &simulation{spec: spec, parts: schedules[0].Parts, ranks: make([]process, spec.Ranks)}
	s.known = map[operands]value{}
	for rank, schedule := range schedules {
		s.ranks[rank] = process{rank: rank, rounds: schedule.Rounds, slots: schedule.Slots, inbox: inbox{}}
		if spec.Collective == Barrier {
			s.ranks[rank].past.heard = new(big.Int).SetBit(new(big.Int), rank, 1)
		}
		s.ready = append(s.ready, rank)
	}
	return s
}

func (s *simulation) run() error {
	for len(s.ready) > 0 {
		last := len(s.ready) - 1
		p := &s.ranks[s.ready[last]]
		s.ready = s.ready[:last]
		if err := s.advance(p); err != nil {
			return fmt.Errorf("rank %d: %w", p.rank, err)
		}
	}
	return s.leftovers()
}

// advance runs a rank until it ends or lacks a message.
func (s *simulation) advance(p *process) error {
	for ; p.round < len(p.rounds); p.round, p.next, p.begun = p.round+1, 0, false {
		if err := s.begin(p); err != nil {
			return err
		}
		for round := p.rounds[p.round]; p.next < len(round); p.next++ {
			if err := s.execute(p, &round[p.next]); err != nil {
				return atStep(p.round, p.next, err)
			}
			if p.blocked {
				return nil
			}
		}
	}
	return nil
}

// begin does a round's sends. They come first, so that no message gets credit
// for what its sender only learns in the same round.
func (s *simulation) begin(p *process) error {
	if p.begun {
		return nil
	}
	p.begun = true
	for i := range p.rounds[p.round] {
		if step := &p.rounds[p.round][i]; step.Action == Send {
			if err := s.send(p, step); err != nil {
				return atStep(p.round, i, err)
			}
		}
	}
	return nil
}

func (s *simulation) send(p *process, step *Step) error {
	values, err := s.read(p, step.A, nil)
	if err != nil {
		return err
	}
	p.partsSent += len(values)
	peer := &s.ranks[step.Peer]
	peer.inbox.put(p.rank, &message{lo: step.A.Lo, values: slices.Clone(values), relayed: step.A.Buffer == Relay, past: p.past})
	if peer.blocked && peer.step().Peer == p.rank {
		peer.blocked = false
		s.ready = append(s.ready, peer.rank)
	}
	return nil
}

func (p *process) step() *Step { return &p.rounds[p.round][p.next] }

// execute runs the next step, or marks the rank as blocked.
func (s *simulation) execute(p *process, step *Step) error {
	if step.Action == Send {
		return nil
	}
	if !step.Receives() {
		return s.write(p, step, nil)
	}
	m := p.inbox.take(step.Peer)
	if m == nil {
		p.blocked = true
		return nil
	}
	if err := s.fits(m, step); err != nil {
		return err
	}
	p.past.learn(m.past)
	return s.write(p, step, m.values)
}

// fits checks that a message is as long as its destination. Entries change slots as
// they travel, so [simulation.operand] checks those one by one.
func (s *simulation) fits(m *message, step *Step) error {
	dst := step.Dst
	switch {
	case len(m.values) != dst.width(), m.lo != dst.Lo && !s.spec.Collective.byRank():
		return fmt.Errorf("it expects parts [%d,%d), but rank %d sent [%d,%d)", dst.Lo, dst.Hi, step.Peer, m.lo, m.lo+len(m.values))
	case s.spec.Collective == AllToAll && m.relayed != (dst.Buffer == Relay):
		return errors.New("slots are padded, so both ends of a message must use them or neither")
	}
	return nil
}

func (s *simulation) write(p *process, step *Step, incoming []value) error {
	a, err := s.operand(p, step.A, step.Dst, incoming)
	if err != nil {
		return err
	}
	if step.Action == Copy {
		copy(s.storage(p, step.Dst), a)
		return nil
	}
	b, err := s.operand(p, step.B, step.Dst, incoming)
	if err != nil {
		return err
	}
	dst := s.storage(p, step.Dst)
	for i := range dst {
		dst[i] = s.combine(a[i], b[i])
	}
	return nil
}

// operand reads values that are bound for dst. Where buffers differ in length,
// only the data that an output is meant for is sure to fit it, or the scratch,
// and only the entry that a slot is meant for.
func (s *simulation) operand(p *process, r, dst Ref, incoming []value) ([]value, error) {
	values, err := s.read(p, r, incoming)
	if err != nil || !s.spec.Collective.byRank() {
		return values, err
	}
	for i, v := range values {
		if o := s.first(v); !s.hasRoom(p, dst.part(i), o) {
			return nil, fmt.Errorf("it puts %v in %s, whose length may differ", o, dst.name())
		}
	}
	return values, nil
}

func (s *simulation) hasRoom(p *process, dst Ref, o origin) bool {
	switch c := s.spec.Collective; {
	case dst.Buffer != Relay:
		return s.spec.wanted(p.rank, dst.Index).include(o)
	case c == AllGather || c == Gather:
		return o.rank == p.slots[dst.Lo]
	default:
		return c == AllToAll || o.input == p.slots[dst.Lo]
	}
}

func (s *simulation) read(p *process, r Ref, incoming []value) ([]value, error) {
	switch r.Buffer {
	case Incoming:
		return incoming, nil
	case Input:
		return slices.Repeat([]value{origin{p.rank, r.Index}.value()}, r.Hi-r.Lo), nil
	default:
		values := s.storage(p, r)
		if i := slices.Index(values, 0); i >= 0 {
			return nil, fmt.Errorf("it reads part %d of %s before anything writes it", r.Lo+i, r.name())
		}
		return values, nil
	}
}

func (s *simulation) storage(p *process, r Ref) []value {
	switch r.Buffer {
	case Scratch:
		return window(&p.scratch, r, s.parts)
	case Relay:
		return window(&p.relay, r, s.parts)
	default:
		return window(&p.output, r, s.parts)
	}
}

// leftovers reports a rank that still waits, or a message that nobody took.
func (s *simulation) leftovers() error {
	for rank := range s.ranks {
		if p := &s.ranks[rank]; p.blocked {
			return fmt.Errorf("deadlock: in round %d, rank %d waits for ever for message %d from rank %d", p.round, rank, p.step().Seq, p.step().Peer)
		}
	}
	for rank := range s.ranks {
		if in := s.ranks[rank].inbox; len(in) > 0 {
			from := slices.Min(slices.Collect(maps.Keys(in)))
			return fmt.Errorf("rank %d never receives a message that rank %d sends it", rank, from)
		}
	}
	return nil
}

func (s *simulation) cost() Cost {
	var steps, busiest, total int
	for rank := range s.ranks {
		p := &s.ranks[rank]
		steps, busiest, total = max(steps, p.past.steps), max(busiest, p.partsSent), total+p.partsSent
	}
	if s.spec.Collective == Barrier {
		return Cost{Steps: steps}
	}
	return Cost{Steps: steps, Busiest: float64(busiest) / float64(s.parts), Total: float64(total) / float64(s.parts)}
}
