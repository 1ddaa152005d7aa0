// Package status turns what workers say of themselves into one account of a job.
package status

import (
	"cmp"
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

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
	// Via is the worker that was asked first, if that was in no view and named the one that answered.
	Via      string    `json:"via,omitempty"`
	Replicas []Replica `json:"replicas"`
	// Straggler is the replica that causes most of the waiting, if one does.
	Straggler *uint32  `json:"straggler"`
	Joiners   []Joiner `json:"joiners"`
	Shards    []Shard  `json:"shards"`
	// Stacks are the asked worker's, if they were asked for and it is not among Workers.
	Stacks string `json:"stacks,omitempty"`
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
	// Stacks are those of its goroutines, if they were asked for.
	Stacks string `json:"stacks,omitempty"`
}

// Change is a view change.
type Change struct {
	Epoch  uint64    `json:"epoch"`
	Time   time.Time `json:"time"`
	Causes []string  `json:"causes"`
}

// Joiner is a worker that waits in Sync to be admitted.
type Joiner struct {
	Address  string `json:"address"`
	Replicas uint32 `json:"replicas"`
}

// New makes the report of a job.
func New(job string, status *pb.JobStatus) Report {
	var own *pb.WorkerStatus
	answers := map[uint64]*pb.WorkerStatus{}
	for _, answer := range status.GetWorkers() {
		own = cmp.Or(own, answer)
		answers[answer.GetWorker().GetId()] = answer
	}
	view := own.GetMembership().GetView()
	r := Report{
		Job: job, Asked: own.GetWorker().GetAddress(), State: stateOf(own.GetMembership()), Epoch: view.GetEpoch(),
		Workers: []Worker{}, Changes: []Change{}, Stuck: stuckCalls(status),
		Replicas: replicas(status), Joiners: []Joiner{}, Shards: stuckShards(status),
	}
	r.Straggler = straggler(r.Replicas)
	for _, joiner := range own.GetMembership().GetJoiners() {
		r.Joiners = append(r.Joiners, Joiner{joiner.GetAddress(), joiner.GetReplicas()})
	}
	if view == nil {
		r.Stacks = string(own.GetStacks())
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
	w.Stacks = string(answer.GetStacks())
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
		w.Health = "silent"
		w.SilentSeconds = time.Duration(health.GetSilent()).Seconds()
	case answer.GetWork() == nil:
		w.Health = "busy"
	}
	return w
}
