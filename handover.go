package rondo

import "context"

// Admitted returns a channel that is closed once this replica is in the job and has its
// state: at once for a founder, and within its first [Sync] for a joiner. It suits a
// readiness probe. It stays open if the joiner is never admitted, and closed after the
// replica has gone. g may be any of the replica's groups.
func (g *Group) Admitted() <-chan struct{} { return g.core().Admitted() }

// HandOver takes this replica out of the job as soon as its state would outlive it, and
// returns nil then. Call it on a goroutine of its own, while the replica goes on with its
// calls. g may be any of the replica's groups.
//
// The replica leaves at the end of the first [Sync] at which some member has the state
// and is not itself handing over; under [WithMinReplicas], that many. That Sync returns
// [ErrClosed] here. So if all members hand over at once, they go on until joiners are in.
//
// If ctx ends first, HandOver returns its error and the replica stays.
// A joiner that has not been admitted leaves at once.
func (g *Group) HandOver(ctx context.Context) error { return g.core().HandOver(ctx) }
