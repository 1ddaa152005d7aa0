package workload

import (
	"encoding/binary"
	"errors"
	"hash/fnv"

	"github.com/rondo-go/rondo"
)

// trial is a call with its buffers, ready to be made.
type trial struct {
	run   func() (rondo.Result, error)
	start func() *rondo.Handle // nil if the call has no background form
	// check compares the outputs of a call that succeeded with what the
	// contributors' inputs must give.
	check   func(contributors []rondo.ID) error
	bits    uint64 // set by check, if the result was rounded
	buffers []buffer
}

// verify checks the buffers of a call that has returned.
func (t *trial) verify(result rondo.Result, err error) error {
	for _, b := range t.buffers {
		if b.mustBeIntact(err) && !b.intact() {
			return errors.New("a buffer has changed that must be as it was")
		}
	}
	if err != nil || t.check == nil {
		return nil
	}
	return t.check(result.Contributors)
}

// typed builds a trial on elements of one type.
type typed[T rondo.Element] struct {
	*call
	*arithmetic[T]
	trial *trial
	op    rondo.Op
}

func (a *arithmetic[T]) prepare(c *call) *trial {
	t := typed[T]{c, a, &trial{}, a.makeOp(c.trouble == breaks)}
	map[kind]func(){
		allReduce: t.allReduce, allReduceFused: t.allReduceFused, reduce: t.reduce, scan: t.scan,
		exclusiveScan: t.exclusiveScan, reduceScatter: t.reduceScatter, reduceShards: t.reduceShards,
		mergeShards: t.mergeShards, barrier: t.barrier, broadcast: t.broadcast, transfer: t.transfer,
		allGather: t.allGather, gather: t.gather, scatter: t.scatter, allToAll: t.allToAll,
		split: t.split, subgroup: t.subgroup, resume: t.resume,
	}[c.kind]()
	return t.trial
}

// noise is what a destination holds at first.
func (t typed[T]) noise(records int) []T { return t.values(t.choice("noise"), records) }

// input is what a member gives to the call.
func (t typed[T]) input(from rondo.ID, records int) []T {
	return t.values(hash(t.seed, int(from)), records)
}

// lengthOf is the number of records in one of the pieces whose lengths may differ.
func (t typed[T]) lengthOf(piece ...int) int {
	return int(hash(t.seed+1, piece...) % uint64(1+t.records/2))
}

// inPlace is each member's own choice.
func (t typed[T]) inPlace() bool { return t.choice("in place")%2 == 0 }

// pair returns a source, and a destination for records of it from an offset on.
func (t typed[T]) pair(input []T, offset, records int) (dst, src []T) {
	if t.inPlace() {
		src = t.buffer(restored, input)
		return src[offset*t.width:][:records*t.width], src
	}
	return t.buffer(written, t.noise(records)), t.buffer(readOnly, input)
}

// expect compares a result, and takes note of its bits if they were rounded.
func (t typed[T]) expect(got, want []T) error {
	if t.near != nil {
		digest := fnv.New64a()
		if err := binary.Write(digest, binary.LittleEndian, got); err != nil {
			return err
		}
		t.trial.bits = digest.Sum64()
	}
	return t.compare(got, want)
}
