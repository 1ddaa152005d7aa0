package agree

import (
	"slices"
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// maxJoiners bounds the workers that one member remembers as waiting. Others
// go on knocking, and get their turn.
const maxJoiners = 1024

// joiners is a member's list of the workers that wait in Sync to be admitted.
type joiners struct {
	*node
	waiting []joiner
}

type joiner struct {
	worker  *pb.Worker
	knocked time.Duration
}

func (j *joiners) idle() bool { return len(j.waiting) == 0 }

// onKnock tells a worker that the job runs, and lists it if it is ready to join.
func (j *joiners) onKnock(knock *pb.Knock) {
	if !j.isMember() {
		return
	}
	w := knock.GetWorker()
	j.fx.Learn(w)
	running := &pb.Running{Settings: j.Self.GetSettings(), AppVersion: j.Self.GetAppVersion()}
	j.send(w.GetId(), &pb.Control{Body: &pb.Control_Running{Running: running}})
	if knock.GetReady() && j.byID[w.GetId()] == nil {
		j.add(w)
	}
}

func (j *joiners) add(w *pb.Worker) {
	i := slices.IndexFunc(j.waiting, func(known joiner) bool { return known.worker.GetId() == w.GetId() })
	switch {
	case i >= 0:
		j.waiting[i].knocked = j.now
	case len(j.waiting) < maxJoiners:
		j.waiting = append(j.waiting, joiner{w, j.now})
		j.fx.Joiners(true)
	}
}

// tick forgets joiners that have stopped knocking, since admitting a silent one
// would hold the job up for a whole timeout.
func (j *joiners) tick() {
	j.drop(func(w joiner) bool { return j.now-w.knocked >= j.Timeout/4 })
}

func (j *joiners) forget(workers ...uint64) {
	j.drop(func(w joiner) bool { return slices.Contains(workers, w.worker.GetId()) })
}

func (j *joiners) drop(pick func(joiner) bool) {
	if j.idle() {
		return
	}
	j.waiting = slices.DeleteFunc(j.waiting, pick)
	if j.idle() {
		j.fx.Joiners(false)
	}
}

func (j *joiners) workers() []*pb.Worker {
	var workers []*pb.Worker
	for _, w := range j.waiting {
		workers = append(workers, w.worker)
	}
	return workers
}
