package main

import (
	"context"
	"errors"
	"time"

	"github.com/rondo-go/rondo/internal/mesh"
	pb "github.com/rondo-go/rondo/messages"
)

// An answer is what one worker has said of its job.
type answer struct {
	job    string
	status *pb.JobStatus
	// address is where it was given, and via is the worker that named that address, if one did.
	address, via string
}

// own returns the asked worker's account of itself, or nil.
func (a answer) own() *pb.WorkerStatus {
	if workers := a.status.GetWorkers(); len(workers) > 0 {
		return workers[0]
	}
	return nil
}

func (a answer) fromMember() bool { return a.own().GetMembership().GetView() != nil }

// askJob returns the answer of the first worker that gives one. A worker that waits to be admitted knows nothing of the job,
// so those that it has heard of are asked next. Its own answer stands if none of them is a member.
func askJob(ctx context.Context, visitor mesh.Visitor, addresses []string, timeout time.Duration) (answer, error) {
	var failures error
	for _, address := range addresses {
		first, err := askWorker(ctx, visitor, address, timeout)
		if err != nil {
			failures = errors.Join(failures, err)
			continue
		}
		visitor.Job = first.job
		for _, contact := range first.own().GetContacts() {
			if next, err := askWorker(ctx, visitor, contact, timeout); err == nil && next.fromMember() {
				next.via = address
				return next, nil
			}
		}
		return first, nil
	}
	return answer{}, failures
}

func askWorker(ctx context.Context, visitor mesh.Visitor, address string, timeout time.Duration) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	job, status, err := visitor.Ask(ctx, address)
	return answer{job: job, status: status, address: address}, err
}
