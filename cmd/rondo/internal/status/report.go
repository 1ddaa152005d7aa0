// Package status turns what workers say of themselves into one account of a job.
package status

import (
	"cmp"
	"slices"
	"time"

	"github.com/rondo-go/rondo/actors"
	pb "github.com/rondo-go/rondo/messages"
)

// stuckAfter is how long a call waits before it is worth listing.
const stuckAfter = time.Second

// Report is a job as one worker sees it. Its JSON form may only gain fields.
type Report struct {
	Job   string `json:"job"`
	Asked string `json:"asked"`
	// State is starting, running, changing, no-quorum or unknown.
	State   string   `json:"state"`
	Epoch   uint64   `json:"epoch"`
	Workers []Worker `json:"workers"`
	Changes []Change `json:"changes"`
	Stuck   []Stuck  `json:"stuck"`
}

// Worker is a member of the view.
type Worker struct {
	Address  string   `json:"address"`
	Replicas []uint32 `json:"replicas"`
	// Health is ok, busy, silent or dead.
	Health        string  `json:"health"`
	SilentSeconds float64 `json:"silent_seconds,omitempty"`
	// Transport is that from the asked worker, or empty if it has no link.
	Transport string `json:"transport"`
}

// Change is a view change.
type Change struct {
	Epoch  uint64    `json:"epoch"`
	Time   time.Time `json:"time"`
	Causes []string  `json:"causes"`
}

// Stuck is a call that has been open for a while.
type Stuck struct {
	Group      string   `json:"group"`
	Call       uint64   `json:"call"`
	What       string   `json:"what"`
	Seconds    float64  `json:"seconds"`
	Waiting    []uint32 `json:"waiting"`
	WaitingFor []uint32 `json:"waiting_for"`
}

// New makes the report of a job.
func New(job string, status *pb.JobStatus) Report {
	var own *pb.WorkerStatus
	answers := map[uint64]*pb.WorkerStatus{}
	for _, answer := range status.GetWorkers() {
		own, answers[answer.GetWorker().GetId()] = cmp.Or(own, answer), answer
	}
	view := own.GetMembership().GetView()
	r := Report{
		Job: job, Asked: own.GetWorker().GetAddress(), State: stateOf(own.GetMembership()), Epoch: view.GetEpoch(),
		Workers: []Worker{}, Changes: []Change{}, Stuck: stuckCalls(status),
	}
	for _, member := range view.GetMembers() {
		r.Workers = append(r.Workers, describe(member, own, answers[member.GetWorker().GetId()]))
	}
	for _, c := range own.GetWork().GetChanges() {
		r.Changes = append(r.Changes, Change{c.GetEpoch(), time.Unix(0, c.GetTime()), c.GetCauses()})
	}
	return r
}

func stateOf(m *pb.MembershipStatus) string {
	switch {
	case m == nil:
		return "unknown"
	case m.GetView() == nil:
		return "starting"
	case !m.GetQuorum():
		return "no-quorum"
	case m.GetChanging():
		return "changing"
	}
	return "running"
}

func describe(member *pb.Member, own, answer *pb.WorkerStatus) Worker {
	id := member.GetWorker().GetId()
	w := Worker{Address: member.GetWorker().GetAddress(), Replicas: member.GetReplicas(), Health: "ok", Transport: own.GetWork().GetTransports()[id]}
	var health *pb.PeerHealth
	for _, peer := range own.GetMembership().GetPeers() {
		if peer.GetWorker() == id {
			health = peer
		}
	}
	switch {
	case health.GetDead():
		w.Health = "dead"
	case health.GetSilent() > 0 || answer == nil:
		w.Health, w.SilentSeconds = "silent", time.Duration(health.GetSilent()).Seconds()
	case answer.GetWork() == nil:
		w.Health = "busy"
	}
	return w
}

type (
	callKey struct {
		group, call uint64
		what        string
	}
	memberKey struct {
		group   uint64
		replica uint32
	}
)

// stuckCalls takes a member that did not answer for one that has not begun.
func stuckCalls(status *pb.JobStatus) []Stuck {
	begun, calls := map[memberKey]uint64{}, map[callKey][]*pb.GroupStatus{}
	for _, worker := range status.GetWorkers() {
		for _, g := range worker.GetWork().GetGroups() {
			begun[memberKey{g.GetGroup(), g.GetReplica()}] = g.GetBegun()
			if call := g.GetOldest(); call != nil {
				key := callKey{g.GetGroup(), call.GetCall(), call.GetDescription()}
				calls[key] = append(calls[key], g)
			}
		}
	}
	stuck := []Stuck{}
	for key, waiters := range calls {
		members := waiters[0].GetMembers()
		s := Stuck{Group: actors.GroupName(key.group, members), Call: key.call, What: key.what}
		for _, g := range waiters {
			s.Waiting, s.Seconds = append(s.Waiting, g.GetReplica()), max(s.Seconds, time.Duration(g.GetWaited()).Seconds())
		}
		slices.Sort(s.Waiting)
		s.WaitingFor = slices.DeleteFunc(append([]uint32{}, members...), func(id uint32) bool { return begun[memberKey{key.group, id}] > key.call })
		if s.Seconds >= stuckAfter.Seconds() {
			stuck = append(stuck, s)
		}
	}
	slices.SortFunc(stuck, func(a, b Stuck) int {
		return cmp.Or(slices.Compare(a.Waiting, b.Waiting), cmp.Compare(a.Group, b.Group))
	})
	return stuck
}
