package sim

import (
	"time"

	"github.com/rondo-go/rondo/internal/agree"
)

// roundKey is what chunks are matched by. The members are part of it because a
// decision that only the dead know may share its epoch with another.
type roundKey struct {
	callKey
	epoch, members uint64
	confirms       bool
}

// round models the chunks of one attempt at a call, or of its confirmation.
// Each member's part leaves it some time after it starts. Once all are in, each
// member gets the result from some other, on its own, or never.
type round struct {
	roundKey
	parts []*part // by rank
	in    int
	sum   uint64
	root  *part // of a broadcast
}

type part struct {
	*work
	attempt int
	value   uint64
	served  bool
}

func (p *part) void() bool { return p.attempt != p.work.attempt || p.t.r.over }

func (p *part) host() *worker { return p.t.r.w }

func (s *world) enter(k *work, team *agree.Team, confirms bool) {
	key := roundKey{k.key(), team.Epoch, digest(team.Members), confirms}
	rd := s.rounds[key]
	if rd == nil {
		rd = &round{roundKey: key, parts: make([]*part, len(team.Members))}
		s.rounds[key] = rd
	}
	p := &part{work: k, attempt: k.attempt, value: k.input}
	s.after(s.latency(), p.host(), func() {
		if !p.void() {
			s.arrive(rd, team.Rank, p)
		}
	})
}

func (s *world) arrive(rd *round, rank int, p *part) {
	if rd.parts[rank] != nil {
		s.fail("one outcome", "%v contributes twice in one epoch", p)
	}
	rd.parts[rank], rd.in, rd.sum = p, rd.in+1, rd.sum+p.value
	if p.shape == broadcastCall && !rd.confirms {
		s.spread(rd, p)
	}
	if p.shape == reduceCall && !rd.confirms && p.root != p.t.r.id {
		s.serve(rd, p, p, p.value)
	}
	if rd.in < len(rd.parts) {
		return
	}
	for _, q := range rd.parts {
		if q.call.Signature != p.call.Signature {
			s.noticeMismatch(rd, p, q)
			return
		}
	}
	n := len(rd.parts)
	for i, q := range rd.parts {
		s.serve(rd, rd.parts[(i+1+s.rng.IntN(max(n-1, 1)))%n], q, rd.sum)
	}
}

// spread serves a broadcast, which waits for nobody but its root.
func (s *world) spread(rd *round, p *part) {
	waiting := []*part{p}
	if p.root == p.t.r.id {
		s.serve(rd, p, p, p.value)
		if !s.mismatched[rd.callKey] || p.call.Signature == p.t.hash(p.number, uint64(broadcastCall))|1 {
			rd.root, waiting = p, rd.parts
		}
	}
	for _, q := range waiting {
		if q != nil && rd.root != nil && q.call.Signature == rd.root.call.Signature {
			s.serve(rd, rd.root, q, rd.root.value)
		}
	}
}

func (s *world) serve(rd *round, from, to *part, result uint64) {
	if to.served {
		return
	}
	to.served = true
	s.carry(from, to, func() {
		if rd.confirms {
			to.t.r.ledger.Confirmed(&to.call)
			return
		}
		to.write(result)
		to.computed = true
		to.t.r.ledger.Computed(&to.call)
	})
}

// noticeMismatch has one member see another's chunk, or else its inquiry.
func (s *world) noticeMismatch(rd *round, from, to *part) {
	ledger := to.t.r.ledger
	if s.chance(0.5) {
		s.carry(from, to, func() { ledger.Spoil(to.t.group) })
		return
	}
	s.after(s.upTo(beat), nil, func() {
		s.carry(from, to, func() { ledger.Inquire(rd.group, rd.number, from.call.Signature) })
	})
}

// carry moves a chunk. One that a barrier drops makes its sender give up on the link.
func (s *world) carry(from, to *part, deliver func()) {
	s.after(s.latency(), to.host(), func() {
		src, dst := from.host(), to.host()
		b := s.barrier(src, dst, data)
		switch {
		case to.void() || src.down && s.chance(0.5):
		case src.frozen > 0 && !src.down && s.chance(0.5):
			src.backlog = append(src.backlog, func() { s.carry(from, to, deliver) })
		case b == nil:
			deliver()
			to.t.r.afterInput()
		case b.holds:
			b.held = append(b.held, func() { s.carry(from, to, deliver) })
		case !src.losing[dst.id]:
			src.losing[dst.id], src.badLinks = true, append(src.badLinks, dst)
			s.breakLink(src, dst, beat/2+s.upTo(beat))
		}
	})
}

func (s *world) breakLink(src, dst *worker, delay time.Duration) {
	s.after(delay, src, func() {
		for _, r := range src.replicas {
			r.spoil(dst)
		}
		src.losing[dst.id] = false
		src.machine.Broken(src.clock(), dst.id)
		src.observe()
	})
}
