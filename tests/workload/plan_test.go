package workload

import (
	"fmt"
	"math/rand/v2"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/topology"
)

// plan is one call of the script. It is drawn with no knowledge of the group,
// so that all replicas draw the same, also those that take no part.
type plan struct {
	form
	step, index int
	slot        int    // which of the replica's groups makes the call
	seed        uint64 // of the inputs, and of each member's own choices
	peer        int    // picks the receiver of a transfer

	trouble trouble
	culprit int   // picks the member that makes the trouble
	lender  *call // an open call of this replica, whose buffer it may overlap
	// interruptible says that this call, or one that is open with it, has the trouble of that name.
	interruptible bool
}

// form is what the members must agree on.
type form struct {
	kind       kind
	arithmetic int // an index of arithmetics
	records    int // the length, or the most where lengths may differ
	shards     int
	root       int // a rank, once it is taken modulo the size
	tag        int
	name       string
	algorithm  topology.Algorithm
	requireAll bool
	compress   bool
	balanced   bool
	restricted bool // each member can compute only some shards
}

func pick[T kind | trouble | int | topology.Algorithm](rng *rand.Rand, from ...T) T {
	return from[rng.IntN(len(from))]
}

func oneIn(rng *rand.Rand, n int) bool { return rng.IntN(n) == 0 }

// drawPlan draws a call of one of the kinds, of at most longest records.
func drawPlan(rng *rand.Rand, kinds []kind, longest int) plan {
	p := plan{seed: rng.Uint64(), peer: rng.Int(), culprit: rng.Int()}
	p.kind = pick(rng, kinds...)
	p.arithmetic = rng.IntN(len(arithmetics))
	p.records = rng.IntN(1 + min(longest, pick(rng, 0, 3, 3, 100, 100, 100, 1000, 1000, 5000)))
	if oneIn(rng, 60) {
		p.records = rng.IntN(longest)
	}
	p.requireAll = oneIn(rng, 6)
	if oneIn(rng, 2) {
		p.algorithm = pick(rng, topology.Algorithms()...)
	}
	if p.kind.rooted() {
		p.root = rng.IntN(1 << 16)
	}
	if oneIn(rng, 12) {
		p.trouble = pick(rng, troubles...)
	}
	p.drawParticulars(rng)
	return p
}

// drawParticulars draws what only some kinds have.
func (p *plan) drawParticulars(rng *rand.Rand) {
	switch p.kind {
	case transfer:
		p.tag = pick(rng, 0, 1, 32767)
	case reduceShards, mergeShards:
		p.shards = pick(rng, 1, 2, 7, 24)
		p.records = min(p.records, 5000)
		p.balanced = oneIn(rng, 2)
		p.restricted = oneIn(rng, 2)
	case allReduce, allReduceFused:
		p.compress = p.arithmetic == compressible && oneIn(rng, 2)
	}
	switch {
	case p.arithmetic != rounding && p.arithmetic != quantized:
	case p.arithmetic == rounding && p.kind.in(allReduce, reduceShards), p.arithmetic == quantized && p.kind.in(allReduce, allReduceFused):
		// There are few such calls, so that each comes up again and its bits can be compared.
		p.seed = 0
		p.records = pick(rng, 10, 5000)
	default:
		p.arithmetic = compressible
	}
}

// differ changes the form of a call in a group of the given size into one that
// does not match it.
func (f *form) differ(choice uint64, size int) {
	switch choice %= 4; {
	case choice == 0 && f.kind.sameLength():
		f.records++
	case choice == 1 && f.kind.rooted() && f.kind != transfer && size > 1:
		f.root = (f.root + 1) % size
	case choice == 2 && f.kind.in(allGather, allToAll, scan, reduce):
		f.kind = allReduce
	case choice == 2 && f.shards > 0:
		f.balanced = !f.balanced
	default:
		f.name = "other"
	}
}

func (f form) String() string {
	return fmt.Sprintf("%s %q, %d of %v, %d shards, root %d, tag %d, %v, all %t, compress %d, balanced %t, restricted %t", f.kind, f.name,
		f.records, arithmetics[f.arithmetic], f.shards, f.root, f.tag, f.algorithm, f.requireAll, f.wire(), f.balanced, f.restricted)
}

// wire returns the type that the call is compressed to, or 0.
func (f form) wire() tensor.DType {
	switch {
	case f.arithmetic == quantized:
		return tensor.TypeInt8
	case f.compress:
		return tensor.TypeBFloat16
	}
	return 0
}

func (f form) options() []rondo.CallOption {
	options := []rondo.CallOption{rondo.Named(f.name), rondo.Using(f.algorithm)}
	if f.requireAll {
		options = append(options, rondo.RequireAll())
	}
	if f.balanced {
		options = append(options, rondo.Balanced())
	}
	if wire := f.wire(); wire != 0 {
		options = append(options, rondo.Compress(wire))
	}
	return options
}

// hash makes a random number of some others, alike in every process.
func hash(seed uint64, values ...int) uint64 {
	for _, v := range values {
		seed = rand.NewPCG(seed, uint64(v)).Uint64()
	}
	return seed
}
