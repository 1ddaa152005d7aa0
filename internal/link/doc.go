// Package link moves frames between the reducers of a job.
//
// A worker has one [Hub], with a [Link] to each worker and a [Port] for each of its own replicas. A frame sent on a link
// travels by shared memory, by a TCP lane or by proto.actor remoting, and comes out at a port. Nothing blocks: a link
// that has no room leaves the frame with its sender, and tells the sender's port when to try again.
//
// No goroutine belongs to a lane. A reducer that waits polls the lanes itself, handles its own frames where they lie, and
// queues copies of the others at their ports. Only when all have gone to sleep does the hub's watcher stand in for them.
package link
