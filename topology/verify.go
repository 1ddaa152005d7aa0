package topology

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rondo-go/rondo/internal/shardtree"
)

// verify checks the state in which a simulation ended.
func (s *simulation) verify() error {
	switch s.spec.Collective {
	case Barrier:
		return s.verifyHeard()
	case AllReduce:
		// Data moves only in messages, so a rank that holds every
		// contribution has heard from every rank.
		return s.eachOutput(s.sameAsRankZero)
	case ReduceShards:
		return s.eachOutput(s.isShardTree())
	default:
		return s.eachOutput(s.holdsContributions)
	}
}

func (s *simulation) verifyHeard() error {
	for rank := range s.ranks {
		for other := range s.ranks {
			if s.ranks[rank].past.heard.Bit(other) == 0 {
				return fmt.Errorf("rank %d can end before it has heard from rank %d", rank, other)
			}
		}
	}
	return nil
}

// cell is one part of one output of one rank.
type cell struct{ rank, output, part int }

// eachOutput calls check for every cell, rank 0's first, up to an error.
func (s *simulation) eachOutput(check func(cell, value) error) error {
	for rank := range s.ranks {
		_, outputs := s.spec.buffers(rank)
		for output := range outputs {
			for part, v := range s.storage(&s.ranks[rank], Ref{Buffer: Output, Index: output, Hi: s.parts}) {
				err := errUnwritten
				if v != 0 {
					err = check(cell{rank, output, part}, v)
				}
				if err != nil {
					return fmt.Errorf("rank %d: part %d of output %d %w", rank, part, output, err)
				}
			}
		}
	}
	return nil
}

var errUnwritten = errors.New("is never written")

func (s *simulation) holdsContributions(c cell, v value) error {
	want := s.spec.wanted(c.rank, c.output)
	ordered := s.spec.Ordered || s.spec.Collective.scans()
	seen, previous := make([]bool, want.hi-want.lo), want.lo
	err := s.walk(v, func(o origin) error {
		switch {
		case !want.include(o):
			return fmt.Errorf("holds %v, which does not belong there", o)
		case seen[o.rank-want.lo]:
			return fmt.Errorf("holds %v twice", o)
		case ordered && o.rank < previous:
			return fmt.Errorf("is out of rank order: rank %d is left of rank %d", previous, o.rank)
		}
		seen[o.rank-want.lo], previous = true, o.rank
		return nil
	})
	if i := slices.Index(seen, false); err == nil && i >= 0 {
		return fmt.Errorf("lacks %v", origin{want.lo + i, want.input})
	}
	return err
}

func (s *simulation) sameAsRankZero(c cell, v value) error {
	if c.rank == 0 {
		return s.holdsContributions(c, v)
	}
	if v == s.ranks[0].output[c.part] {
		return nil
	}
	if err := s.holdsContributions(c, v); err != nil {
		return err
	}
	return errors.New("is not the same expression as on rank 0, so its bits may differ")
}

func (s *simulation) isShardTree() func(cell, value) error {
	inputs := map[shardtree.Range]value{}
	for rank := range s.ranks {
		for i, at := range s.spec.shardInputs(rank) {
			inputs[at] = origin{rank, i}.value()
		}
	}
	want := s.shardTree(shardtree.Range{Hi: s.spec.Shards}, inputs)
	return func(_ cell, v value) error {
		if v != want {
			return errors.New("is not the fixed tree over the shards")
		}
		return nil
	}
}

func (s *simulation) shardTree(at shardtree.Range, inputs map[shardtree.Range]value) value {
	if v, ok := inputs[at]; ok {
		return v
	}
	left, right := at.Split()
	return s.combine(s.shardTree(left, inputs), s.shardTree(right, inputs))
}
