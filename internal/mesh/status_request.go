package mesh

import "github.com/rondo-go/rondo/messages"

const (
	// StatusCalls is how many calls of each replica a status is worked out from. A request for more is taken for a trace.
	StatusCalls = 64
	// MaxStackBytes is the most that one worker gives of its stacks.
	MaxStackBytes = 1 << 20

	// The workers of a job share these, so that its answer stays below MaxMessage.
	jobCalls      = 1 << 17
	jobStackBytes = 32 << 20
)

// shareOut returns what to ask of each worker, for a request to the whole job.
func shareOut(request *messages.StatusRequest, members []*messages.Member) *messages.StatusRequest {
	if request == nil || len(members) == 0 {
		return nil
	}
	var replicas uint32
	for _, member := range members {
		replicas += uint32(len(member.GetReplicas()))
	}
	giving := len(members)
	if named := len(request.GetStacksOf()); named > 0 {
		giving = min(giving, named)
	}
	return &messages.StatusRequest{
		Calls:      min(request.GetCalls(), jobCalls/max(replicas, 1)),
		StackBytes: min(request.GetStackBytes(), uint32(jobStackBytes/giving)),
		StacksOf:   request.GetStacksOf(),
		Clock:      request.GetCalls() > 0,
	}
}
