package collective

import (
	"cmp"

	"github.com/rondo-go/rondo/topology"
)

// Kind names a call. Members whose kinds have different names disagree, even if their schedules would fit.
type Kind uint8

// The kinds that a [Request] may have.
const (
	AllReduce Kind = iota + 1
	AllReduceFused
	Reduce
	Scan
	ExclusiveScan
	Barrier
	Broadcast
	AllGather
	Gather
	AllToAll
	Scatter
	ReduceScatter
	Send
	Recv
	RecvAny
	// PipeSend and PipeRecv are the transfers of package function. They match no others, and take any replica's ID.
	PipeSend
	PipeRecv

	// The rest are made by this package's own functions.
	reduceShards
	mergeShards
	split
	subgroup
	newGroup
	syncPoll
	syncAdmission
	syncCensus
	syncHandover
	resume
	ownShards
)

// traits are what is fixed for a kind of call.
type traits struct {
	// name is the same for kinds that match each other. It is hashed, and labels metrics.
	name string
	// title is what messages call the kind, if not by its name.
	title      string
	collective topology.Collective
	// byRank says that the input is laid out by rank, so that the call cannot be redone with fewer members.
	byRank bool
	// pairwise says that the call is a broadcast in a group of two.
	pairwise bool
	// disposable says that nobody looks at the destination after an error, so that it need not be saved.
	disposable bool
}

var kinds = [256]traits{
	AllReduce:      {name: "AllReduce", collective: topology.AllReduce},
	AllReduceFused: {name: "AllReduceFused", collective: topology.AllReduce},
	Reduce:         {name: "Reduce", collective: topology.Reduce},
	Scan:           {name: "Scan", collective: topology.Scan},
	ExclusiveScan:  {name: "ExclusiveScan", collective: topology.ExclusiveScan},
	Barrier:        {name: "Barrier", collective: topology.Barrier},
	Broadcast:      {name: "Broadcast", collective: topology.Broadcast},
	AllGather:      {name: "AllGather", collective: topology.AllGather},
	Gather:         {name: "Gather", collective: topology.Gather},
	AllToAll:       {name: "AllToAll", collective: topology.AllToAll, byRank: true},
	Scatter:        {name: "Scatter", collective: topology.Scatter, byRank: true},
	ReduceScatter:  {name: "ReduceScatter", collective: topology.ReduceScatter, byRank: true},
	Send:           {name: "Send/Recv", title: "Send", collective: topology.Broadcast, pairwise: true},
	Recv:           {name: "Send/Recv", title: "Recv", collective: topology.Broadcast, pairwise: true},
	RecvAny:        {name: "Send/Recv", title: "RecvAny", collective: topology.Broadcast, pairwise: true},
	PipeSend:       {name: "FunctionTransfer", collective: topology.Broadcast, pairwise: true, disposable: true},
	PipeRecv:       {name: "FunctionTransfer", collective: topology.Broadcast, pairwise: true, disposable: true},
	reduceShards:   {name: "ReduceShards", collective: topology.ReduceShards, byRank: true},
	mergeShards:    {name: "MergeShards", collective: topology.AllGather, byRank: true},
	split:          {name: "Split", collective: topology.AllReduce},
	subgroup:       {name: "Subgroup", collective: topology.Barrier},
	newGroup:       {name: "NewGroup", collective: topology.Barrier},
	syncPoll:       {name: "Sync", collective: topology.AllReduce},
	syncAdmission:  {name: "Sync's admission", collective: topology.Barrier},
	syncCensus:     {name: "Sync's census", collective: topology.AllReduce},
	syncHandover:   {name: "Sync's handover", collective: topology.Broadcast, disposable: true},
	resume:         {name: "Resume", collective: topology.Barrier},
	ownShards:      {name: "OwnShards", collective: topology.Barrier, byRank: true},
}

func (k Kind) traits() *traits { return &kinds[k] }

func (k Kind) String() string { return cmp.Or(kinds[k].title, kinds[k].name) }

func (k Kind) sends() bool { return k == Send || k == PipeSend }
