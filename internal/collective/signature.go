package collective

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/topology"
)

// noRoot is the root of a call that has none.
const noRoot = -1

// signature is everything that the members of a call must agree on. It does not change once the call has begun.
type signature struct {
	options Options
	kind    Kind
	dtype   tensor.DType
	count   int // -1 where lengths may differ.
	op      *Op
	root    int64 // A replica's ID, or noRoot.
	// needs are the members that the call needs, or nil for any. An epoch would not do: after a failed call, members with
	// the same ranks may see different ones.
	needs []uint32
	// detail describes whatever else there is, and detailHash covers all of that.
	detail     string
	detailHash uint64
	// A transfer has these. They are not hashed, since they name its group.
	to  uint32
	tag int
}

// mix folds a value into a hash, alike in every process.
func mix(hash, value uint64) uint64 {
	hi, lo := bits.Mul64(hash^value^0x9e3779b97f4a7c15, 0xd6e8feb86659fd93)
	return hi ^ lo
}

func hashString(s string) (hash uint64) {
	for i := range len(s) {
		hash = mix(hash, uint64(s[i]))
	}
	return hash
}

// hash is never 0.
func (s *signature) hash() uint64 {
	o := &s.options
	small := uint64(s.dtype) | uint64(o.Compress)<<8 | uint64(o.Algorithm)<<16
	if o.RequireAll {
		small |= 1 << 24
	}
	if o.EqualLengths {
		small |= 1 << 25
	}
	if !s.kind.traits().pairwise {
		small |= uint64(s.root) << 32
	}
	hash := hashString(s.kind.traits().name)
	for _, value := range [...]uint64{small, uint64(s.count), s.op.hash(), s.detailHash, hashString(o.Name), hashString(s.detail)} {
		hash = mix(hash, value)
	}
	for _, id := range s.needs {
		hash = mix(hash, uint64(id))
	}
	return hash | 1
}

// Name implements actors.Planner.
func (s *signature) Name() string { return s.kind.traits().name }

// Describe spells the signature out.
func (s *signature) Describe() string {
	var parts []string
	add := func(when bool, text string) {
		if when {
			parts = append(parts, text)
		}
	}
	o := &s.options
	add(o.Name != "", fmt.Sprintf("%q", o.Name))
	add(s.dtype != 0 && s.count >= 0, fmt.Sprintf("%d × %v", s.count, s.dtype))
	add(s.dtype != 0 && s.count < 0, s.dtype.String())
	add(s.op != nil, s.op.String())
	add(s.root != noRoot && !s.kind.traits().pairwise, fmt.Sprintf("root replica %d", s.root))
	add(s.kind.traits().pairwise, fmt.Sprintf("%s with tag %d", s.otherEnd(), s.tag))
	add(s.detail != "", s.detail)
	add(o.Algorithm != topology.Auto, "using "+o.Algorithm.String())
	add(o.Compress != 0, "compressed to "+o.Compress.String())
	add(o.EqualLengths, "with equal lengths")
	add(o.RequireAll, "requiring all")
	add(s.needs != nil, fmt.Sprintf("among %d members", len(s.needs)))
	return fmt.Sprintf("%v(%s)", s.kind, strings.Join(parts, ", "))
}

// Summarize implements actors.Planner. The copy has none of the user's functions, which might hold on to much memory.
func (s *signature) Summarize() actors.Summary {
	kept := *s
	kept.options.CanCompute = nil
	if s.op != nil && s.op.user != nil {
		kept.op = &Op{name: s.op.name}
	}
	return &kept
}

// Titles implements actors.Summary.
func (s *signature) Titles() (kind, name string) { return s.kind.String(), s.options.Name }

// Ends implements actors.Summary.
func (s *signature) Ends() (to uint32, tag int) { return s.to, s.tag }
