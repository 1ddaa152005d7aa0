package status

import (
	"cmp"
	"slices"
	"time"

	"github.com/rondo-go/rondo/actors"
	pb "github.com/rondo-go/rondo/messages"
)

// stuckAfter is how long a call waits, or a shard takes, before it is worth listing.
const stuckAfter = time.Second

// Stuck is a call that has been open for a while.
type Stuck struct {
	Group      string   `json:"group"`
	Call       uint64   `json:"call"`
	What       string   `json:"what"`
	Seconds    float64  `json:"seconds"`
	Waiting    []uint32 `json:"waiting"`
	WaitingFor []uint32 `json:"waiting_for"`
	// Transfer is set for a Send or a Recv. Group is then the one that the program gave.
	Transfer *Transfer `json:"transfer,omitempty"`
}

// Transfer says what a Send or a Recv must be matched with.
type Transfer struct {
	// From is nil for a receive from any member.
	From *uint32 `json:"from"`
	To   uint32  `json:"to"`
	Tag  uint32  `json:"tag"`
	// ReceiverTag is set for a Send whose receiver is itself stuck, waiting for this sender with another tag.
	ReceiverTag *uint32 `json:"receiver_tag,omitempty"`
}

// Shard is one that a replica has been computing for a while.
type Shard struct {
	Replica uint32  `json:"replica"`
	Call    string  `json:"call"`
	Shard   uint32  `json:"shard"`
	Seconds float64 `json:"seconds"`
}

type (
	callKey struct {
		group, call uint64
		what        string
		// The receives with no sender all have the group 0, so these tell them apart.
		receiver uint32
		parent   string
	}
	memberKey struct {
		group   uint64
		replica uint32
	}
)

// stuckCalls takes a member that did not answer for one that has not begun.
func stuckCalls(status *pb.JobStatus) []Stuck {
	begun := map[memberKey]uint64{}
	calls := map[callKey][]*pb.GroupStatus{}
	for _, worker := range status.GetWorkers() {
		for _, g := range worker.GetWork().GetGroups() {
			begun[memberKey{g.GetGroup(), g.GetReplica()}] = g.GetBegun()
			if call := g.GetOldest(); call != nil {
				key := callKey{g.GetGroup(), call.GetCall(), call.GetDescription(), g.GetTransfer().GetTo(), g.GetTransfer().GetGroup()}
				calls[key] = append(calls[key], g)
			}
		}
	}
	stuck := []Stuck{}
	for key, waiters := range calls {
		if s := newStuck(key, waiters, begun); s.Seconds >= stuckAfter.Seconds() {
			stuck = append(stuck, s)
		}
	}
	slices.SortFunc(stuck, func(a, b Stuck) int {
		return cmp.Or(slices.Compare(a.Waiting, b.Waiting), cmp.Compare(a.Group, b.Group), cmp.Compare(a.What, b.What))
	})
	compareTags(stuck)
	return stuck
}

func newStuck(key callKey, waiters []*pb.GroupStatus, begun map[memberKey]uint64) Stuck {
	members := waiters[0].GetMembers()
	s := Stuck{Group: actors.GroupName(key.group, members), Call: key.call, What: key.what}
	for _, g := range waiters {
		s.Waiting = append(s.Waiting, g.GetReplica())
		s.Seconds = max(s.Seconds, time.Duration(g.GetWaited()).Seconds())
	}
	slices.Sort(s.Waiting)
	s.WaitingFor = slices.DeleteFunc(append([]uint32{}, members...), func(id uint32) bool { return begun[memberKey{key.group, id}] > key.call })
	if t := waiters[0].GetTransfer(); t != nil {
		s.Group = t.GetGroup()
		s.Transfer = &Transfer{From: t.From, To: t.GetTo(), Tag: t.GetTag()}
	}
	return s
}

// compareTags finds each Send that a receive would take, but for its tag.
func compareTags(stuck []Stuck) {
	const anyMember = -1
	type ends struct {
		group string
		from  int64
		to    uint32
	}
	awaited := map[ends]uint32{}
	for _, s := range stuck {
		switch t := s.Transfer; {
		case t == nil:
		case t.From == nil:
			awaited[ends{s.Group, anyMember, t.To}] = t.Tag
		case slices.Contains(s.WaitingFor, *t.From):
			awaited[ends{s.Group, int64(*t.From), t.To}] = t.Tag
		}
	}
	for _, s := range stuck {
		t := s.Transfer
		if t == nil || t.From == nil || !slices.Contains(s.WaitingFor, t.To) {
			continue
		}
		for _, from := range []int64{anyMember, int64(*t.From)} {
			if tag, waits := awaited[ends{s.Group, from, t.To}]; waits && tag != t.Tag {
				t.ReceiverTag = &tag
			}
		}
	}
}

func stuckShards(status *pb.JobStatus) []Shard {
	shards := []Shard{}
	for _, worker := range status.GetWorkers() {
		for _, record := range worker.GetWork().GetRecords() {
			for _, s := range record.GetShards() {
				if took := time.Duration(s.GetTook()); took >= stuckAfter {
					shards = append(shards, Shard{record.GetReplica(), s.GetKind(), s.GetShard(), took.Seconds()})
				}
			}
		}
	}
	slices.SortStableFunc(shards, func(a, b Shard) int { return cmp.Compare(a.Replica, b.Replica) })
	return shards
}
