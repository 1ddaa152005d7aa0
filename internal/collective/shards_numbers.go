package collective

import (
	"errors"
	"math"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/internal/shardtree"
	"github.com/rondo-go/rondo/internal/vector"
	"github.com/rondo-go/rondo/reducers"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/topology"
)

const (
	maxID = math.MaxUint32
	// maxNumbers bounds what the other members can make this one allocate.
	maxNumbers = 1 << 28
)

var errGarbled = errors.New("rondo: a member described its shards in a way that this one cannot read: run the same version of Rondo on all")

// numbers are what one member tells the others about shards. None is negative.
type numbers []int64

func (n *numbers) put(values ...int64) { *n = append(*n, values...) }

func (n *numbers) putSet(s shardtree.Set) {
	n.put(int64(len(s)))
	for _, run := range s {
		n.put(int64(run.Lo), int64(run.Hi))
	}
}

func numberOf(flag bool) int64 {
	if flag {
		return 1
	}
	return 0
}

// A numberReader gives zeros once it has met an error.
type numberReader struct {
	rest numbers
	err  error
}

func (r *numberReader) next(most int64) int64 {
	if r.err != nil || len(r.rest) == 0 || r.rest[0] < 0 || r.rest[0] > most {
		r.err = errGarbled
		return 0
	}
	value := r.rest[0]
	r.rest = r.rest[1:]
	return value
}

// count reads how many items follow.
func (r *numberReader) count() int64 { return r.next(int64(len(r.rest))) }

func (r *numberReader) set(shards int) shardtree.Set {
	runs := make([]shardtree.Range, r.count())
	for i := range runs {
		runs[i].Lo = int(r.next(int64(shards)))
		runs[i].Hi = int(r.next(int64(shards)))
	}
	return shardtree.SetOf(runs...)
}

// A pooling is a call that gives every member the numbers of all. Its first stage shares their lengths, and its second
// adds up lists in which each member has filled in its own place.
type pooling struct {
	own     numbers
	lengths []int64
	all     numbers
}

func (p *pooling) plan(_ *Call, stage int, routes *actors.Routes, plan *reducers.Plan) (err error) {
	if stage == 0 {
		p.lengths, err = shareNumbers(routes, plan, int64(len(p.own)))
		return err
	}
	var start, total int64
	for rank, length := range p.lengths {
		if length < 0 || length > maxNumbers-total {
			return errors.New("the members' shards lie in too many runs: use fewer shards, or let CanCompute accept longer runs")
		}
		if rank == routes.Rank {
			start = total
		}
		total += length
	}
	mine := make([]int64, total)
	copy(mine[start:], p.own)
	p.all = make(numbers, total)
	*plan = reducers.Plan{
		Inputs: []vector.Vector{{Data: kernel.Bytes(mine)}}, Outputs: []vector.Vector{{Data: kernel.Bytes([]int64(p.all))}},
		Combine: kernel.Binary(kernel.Sum, tensor.TypeInt64), Unit: cacheLine,
	}
	return routes.Route(plan, topology.Spec{Collective: topology.AllReduce}, plan.Inputs[0].Size())
}

// byRank returns each member's numbers, once the call has succeeded.
func (p *pooling) byRank() []numbers {
	lists, rest := make([]numbers, len(p.lengths)), p.all
	for rank, length := range p.lengths {
		lists[rank] = rest[:length]
		rest = rest[length:]
	}
	return lists
}
