package workload

import "slices"

// kind names a call of the API.
type kind string

const (
	allReduce      kind = "AllReduce"
	allReduceFused kind = "AllReduceFused"
	reduce         kind = "Reduce"
	broadcast      kind = "Broadcast"
	barrier        kind = "Barrier"
	allGather      kind = "AllGather"
	gather         kind = "Gather"
	scatter        kind = "Scatter"
	reduceScatter  kind = "ReduceScatter"
	allToAll       kind = "AllToAll"
	scan           kind = "Scan"
	exclusiveScan  kind = "ExclusiveScan"
	transfer       kind = "Send/Recv"
	reduceShards   kind = "ReduceShards"
	mergeShards    kind = "MergeShards"
	split          kind = "Split"
	subgroup       kind = "Subgroup"
	syncing        kind = "Sync"
	resume         kind = "Resume"
)

// The kinds that are drawn from. One that is listed twice is drawn twice as often.
var (
	backgroundKinds = []kind{
		allReduce, allReduce, allReduceFused, reduce, broadcast, barrier, allGather, gather,
		scatter, reduceScatter, allToAll, scan, exclusiveScan, transfer, transfer, transfer,
	}
	blockingKinds = slices.Concat(backgroundKinds, []kind{reduceShards, reduceShards, mergeShards})
	groupKinds    = []kind{split, subgroup}
	allKinds      = slices.Concat(blockingKinds, groupKinds, []kind{syncing, resume})
)

func (k kind) in(kinds ...kind) bool { return slices.Contains(kinds, k) }

// rooted counts the sender of a transfer as its root.
func (k kind) rooted() bool { return k.in(reduce, broadcast, gather, scatter, transfer) }

// fromRoot reports whether the root is the only contributor.
func (k kind) fromRoot() bool { return k.in(broadcast, scatter, transfer) }

// needsAll reports whether the call cannot be redone without a member.
func (k kind) needsAll() bool { return k.in(scatter, reduceScatter, allToAll, transfer) }

// sameLength reports whether lengths that differ are a mismatch.
func (k kind) sameLength() bool {
	return k.in(allReduce, reduce, broadcast, scan, exclusiveScan, transfer, reduceShards)
}

// trouble is what one member does wrong in a call, on purpose.
type trouble string

const (
	differs    trouble = "makes another call"
	misuses    trouble = "gives a bad argument"
	givenUp    trouble = "has cancelled"
	cancels    trouble = "cancels meanwhile"
	hurries    trouble = "has a short deadline"
	breaks     trouble = "has an op or a shard that fails"
	dawdles    trouble = "comes late"
	deserts    trouble = "closes the group instead"
	overlaps   trouble = "uses a buffer of an open call"
	interrupts trouble = "has interrupted the group"
	noTrouble  trouble = ""
)

// troubles are those that any call may have.
var troubles = []trouble{differs, misuses, givenUp, cancels, hurries, breaks, dawdles, deserts, deserts}

// causes gives the error that a trouble accounts for.
var causes = map[trouble]class{
	misuses: refused, overlaps: refused, breaks: refused, givenUp: cancelled, cancels: cancelled, hurries: timedOut,
}

// certain reports whether the call must fail. In other trouble it may be done
// before the trouble strikes.
func (t trouble) certain() bool {
	return t == misuses || t == overlaps || t == givenUp || t == interrupts
}
