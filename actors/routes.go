package actors

import (
	"slices"

	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/internal/vector"
	"github.com/rondo-go/rondo/reducers"
	"github.com/rondo-go/rondo/topology"
)

// maxChoices bounds a team's memory of which schedule suits which call.
const maxChoices = 256

// Routes are the ways to reach a team's members, and the schedules that have been built for it. They belong to a
// replica's actor.
type Routes struct {
	*agree.Team
	peers  []reducers.Peer
	layout topology.Layout
	nearby bool // All share memory.

	// The last two choices: a large call uses two schedules by turns.
	recent    [2]choice
	choices   map[question]chosen
	schedules map[topology.Spec]*topology.Schedule
}

type question struct {
	spec  topology.Spec
	bytes int
}

type choice struct {
	question
	chosen
}

// chosen is a schedule, and the algorithm that it follows.
type chosen struct {
	schedule  *topology.Schedule
	algorithm topology.Algorithm
}

// newRoutes returns nil if a member is not in the view. The ledger has then
// asked for a view change.
func newRoutes(team *agree.Team, roster *roster, cfg *Config) *Routes {
	r := &Routes{Team: team}
	r.layout.Chunk = cfg.Chunk
	r.layout.Sockets = cfg.Transport != link.Auto && cfg.Transport != link.SHM
	for _, id := range team.Members {
		place := roster.place(id)
		if place.worker == 0 {
			return nil
		}
		r.peers = append(r.peers, reducers.Peer{Replica: id, Link: place.link})
		r.layout.Worker = append(r.layout.Worker, place.workerLabel)
		r.layout.Host = append(r.layout.Host, place.hostLabel)
		r.layout.Zone = append(r.layout.Zone, place.zoneLabel)
	}
	r.nearby = sharesMemory(r.layout)
	return r
}

func sharesMemory(layout topology.Layout) bool {
	return !layout.Sockets && !slices.ContainsFunc(layout.Host, func(host int) bool { return host != layout.Host[0] })
}

// Subset returns the routes among the members that keep picks, whose Rank is -1 if
// this replica is not one.
func (r *Routes) Subset(keep func(replica uint32) bool) *Routes {
	sub := &Routes{Team: &agree.Team{Group: r.Group, Epoch: r.Epoch}, layout: topology.Layout{Sockets: r.layout.Sockets, Chunk: r.layout.Chunk}}
	for rank, id := range r.Members {
		if keep(id) {
			sub.Members = append(sub.Members, id)
			sub.peers = append(sub.peers, r.peers[rank])
			sub.layout.Worker = append(sub.layout.Worker, r.layout.Worker[rank])
			sub.layout.Host = append(sub.layout.Host, r.layout.Host[rank])
			sub.layout.Zone = append(sub.layout.Zone, r.layout.Zone[rank])
		}
	}
	sub.nearby = sharesMemory(sub.layout)
	sub.Rank = slices.Index(sub.Members, r.Members[r.Rank])
	return sub
}

// Route completes a plan that has its buffers. bytes guides the choice of algorithm, and so must be the same on every member.
func (r *Routes) Route(plan *reducers.Plan, spec topology.Spec, bytes int) error {
	spec.Ranks = len(r.Members)
	c, err := r.recall(question{spec, bytes})
	if err == nil && (!plan.Fits(c.schedule) || spec.Algorithm == topology.Auto && !plan.Suits(c.schedule)) {
		c, err = r.recall(question{r.unbundled(spec), bytes})
	}
	if err == nil {
		plan.Route(c.schedule, r.peers, r.Rank, r.nearby, r.layout.Chunk)
		plan.Algorithm = c.algorithm
		plan.Bytes = max(totalSize(plan.Inputs), totalSize(plan.Outputs))
	}
	return err
}

func totalSize(vectors []vector.Vector) (size int) {
	for i := range vectors {
		size += vectors[i].Size()
	}
	return size
}

// unbundled names an algorithm that sends each entry by itself.
func (r *Routes) unbundled(spec topology.Spec) topology.Spec {
	spec.Algorithm = topology.Ring
	if topology.Choose(spec, r.layout, 0) != topology.Ring {
		spec.Algorithm = topology.Direct
	}
	return spec
}

// Relays reports whether the members pass on each other's entries in a gather of so many bytes. All get the same answer.
func (r *Routes) Relays(spec topology.Spec, bytes int) bool {
	spec.Ranks = len(r.Members)
	c, err := r.recall(question{spec, bytes})
	return err == nil && len(c.schedule.Slots) > 0
}

func (r *Routes) recall(q question) (chosen, error) {
	if r.Rank < 0 {
		return chosen{schedule: &topology.Schedule{Parts: 1}}, nil
	}
	for i := range r.recent {
		if r.recent[i].question == q {
			return r.recent[i].chosen, nil
		}
	}
	c, err := r.choose(q)
	if err == nil {
		r.recent = [2]choice{{q, c}, r.recent[0]}
	}
	return c, err
}

func (r *Routes) choose(q question) (c chosen, err error) {
	if c, known := r.choices[q]; known {
		return c, nil
	}
	if r.choices == nil || len(r.choices) == maxChoices {
		r.choices = map[question]chosen{}
		r.schedules = map[topology.Spec]*topology.Schedule{}
	}
	spec := q.spec
	spec.Algorithm = topology.Choose(spec, r.layout, int64(q.bytes))
	c = chosen{r.schedules[spec], spec.Algorithm}
	if c.schedule == nil {
		if c.schedule, err = topology.Build(spec, r.layout, r.Rank); err != nil {
			return chosen{}, err
		}
	}
	r.choices[q] = c
	r.schedules[spec] = c.schedule
	return c, nil
}
