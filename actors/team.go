package actors

import (
	"slices"

	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/reducers"
	"github.com/rondo-go/rondo/topology"
)

// maxChoices bounds a team's memory of which schedule suits which call.
const maxChoices = 256

// Team is a group's members in one epoch, with the ways to reach them. It is
// used only in the loop.
type Team struct {
	*agree.Team
	peers  []reducers.Peer
	layout topology.Layout
	nearby bool // all share memory

	// The last two choices: a large call uses two schedules by turns.
	recent    [2]choice
	choices   map[question]*topology.Schedule
	schedules map[topology.Spec]*topology.Schedule
}

type question struct {
	spec  topology.Spec
	bytes int
}

type choice struct {
	question
	schedule *topology.Schedule
}

// newTeam returns nil if a member is not in the view. The ledger has then
// asked for a view change.
func (w *Worker) newTeam(members *agree.Team) *Team {
	t := &Team{Team: members, layout: topology.Layout{Sockets: w.Transport != link.Auto && w.Transport != link.SHM}}
	for _, id := range members.Members {
		place := w.roster.place(id)
		if place.worker == 0 {
			return nil
		}
		t.peers = append(t.peers, reducers.Peer{Replica: id, Link: w.board.PID(place.worker)})
		t.layout.Worker = append(t.layout.Worker, place.workerLabel)
		t.layout.Host = append(t.layout.Host, place.hostLabel)
	}
	t.nearby = !t.layout.Sockets && slices.Min(t.layout.Host) == slices.Max(t.layout.Host)
	return t
}

// Subset returns the team of the members that keep picks, whose Rank is -1 if
// this replica is not one.
func (t *Team) Subset(keep func(replica uint32) bool) *Team {
	sub := &Team{Team: &agree.Team{Group: t.Group, Epoch: t.Epoch}, layout: topology.Layout{Sockets: t.layout.Sockets}, nearby: t.nearby}
	for rank, id := range t.Members {
		if keep(id) {
			sub.Members, sub.peers = append(sub.Members, id), append(sub.peers, t.peers[rank])
			sub.layout.Worker = append(sub.layout.Worker, t.layout.Worker[rank])
			sub.layout.Host = append(sub.layout.Host, t.layout.Host[rank])
		}
	}
	sub.Rank = slices.Index(sub.Members, t.Members[t.Rank])
	return sub
}

// Route fills in a plan's schedule and peers. bytes guides the choice of
// algorithm, and so must be the same on every member.
func (t *Team) Route(plan *reducers.Plan, spec topology.Spec, bytes int) (err error) {
	plan.Peers, plan.Nearby = t.peers, t.nearby
	if t.Rank < 0 {
		plan.Schedule = &topology.Schedule{Parts: 1}
		return nil
	}
	spec.Ranks = len(t.Members)
	q := question{spec, bytes}
	for i := range t.recent {
		if t.recent[i].question == q {
			plan.Schedule = t.recent[i].schedule
			return nil
		}
	}
	if plan.Schedule, err = t.schedule(q); err == nil {
		t.recent = [2]choice{{q, plan.Schedule}, t.recent[0]}
	}
	return err
}

func (t *Team) schedule(q question) (_ *topology.Schedule, err error) {
	if s := t.choices[q]; s != nil {
		return s, nil
	}
	if t.choices == nil || len(t.choices) == maxChoices {
		t.choices, t.schedules = map[question]*topology.Schedule{}, map[topology.Spec]*topology.Schedule{}
	}
	spec := q.spec
	spec.Algorithm = topology.Choose(spec, t.layout, int64(q.bytes))
	s := t.schedules[spec]
	if s == nil {
		if s, err = topology.Build(spec, t.layout, t.Rank); err != nil {
			return nil, err
		}
	}
	t.choices[q], t.schedules[spec] = s, s
	return s, nil
}
