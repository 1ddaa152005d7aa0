package agree

import pb "github.com/rondo-go/rondo/messages"

// ballot is the state of a ballot that this worker leads. Its counts let the
// leader take each answer without a look at all the earlier ones.
type ballot struct {
	*pb.Ballot
	promises map[uint64]*pb.Promise
	accusers map[uint64]int // for each worker, how many of the promises call it silent
	inherits bool           // a promise has come with an earlier ballot's proposal
	awaited  cursor         // the member whose promise it last had to wait for

	proposal *pb.Accept
	accepted map[uint64]bool
}

func newBallot(b *pb.Ballot) *ballot {
	return &ballot{Ballot: b, promises: map[uint64]*pb.Promise{}, accusers: map[uint64]int{}, accepted: map[uint64]bool{}}
}

func (b *ballot) promisedBy(p *peer) bool { return b.promises[p.id] != nil }
func (b *ballot) acceptedBy(p *peer) bool { return b.accepted[p.id] }

// count takes a worker's promise in place of any that it made before.
func (b *ballot) count(worker uint64, promise *pb.Promise) {
	b.discount(worker)
	b.promises[worker] = promise
	b.inherits = b.inherits || promise.GetAccepted() != nil
	for _, id := range promise.GetSilent() {
		b.accusers[id]++
	}
}

func (b *ballot) discount(worker uint64) {
	for _, id := range b.promises[worker].GetSilent() {
		b.accusers[id]--
	}
	delete(b.promises, worker)
}
