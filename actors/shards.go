package actors

import (
	"slices"
	"sync"

	"github.com/rondo-go/rondo/internal/stamp"
	pb "github.com/rondo-go/rondo/messages"
)

// A ShardWatch says which shard a call is computing. That happens on the program's goroutine, before the replica's actor has
// heard of the call, so the actor cannot say. The methods of a zero watch do nothing.
type ShardWatch struct {
	replica *Replica
	kind    string

	// The lock of the replica's list guards these.
	shard int
	since stamp.Stamp // 0 between shards.
}

// shardWatches lists those of a replica's shard calls that are under way.
type shardWatches struct {
	mu   sync.Mutex
	open []*ShardWatch
}

// WatchShards puts a zero watch to use for a call of some kind. The caller must close it.
func (r *Replica) WatchShards(w *ShardWatch, kind string) {
	w.replica = r
	w.kind = kind
	r.shards.mu.Lock()
	defer r.shards.mu.Unlock()
	r.shards.open = append(r.shards.open, w)
}

// Begin notes that a shard is being computed.
func (w *ShardWatch) Begin(shard int) {
	if r := w.replica; r != nil {
		r.shards.mu.Lock()
		defer r.shards.mu.Unlock()
		w.shard = shard
		w.since = r.w.stamps.Now()
	}
}

// End notes that it no longer is.
func (w *ShardWatch) End() {
	if r := w.replica; r != nil {
		r.shards.mu.Lock()
		defer r.shards.mu.Unlock()
		w.since = 0
	}
}

// Close takes the watch off its replica's list.
func (w *ShardWatch) Close() {
	if r := w.replica; r != nil {
		r.shards.mu.Lock()
		defer r.shards.mu.Unlock()
		r.shards.open = slices.DeleteFunc(r.shards.open, func(other *ShardWatch) bool { return other == w })
	}
}

func (r *Replica) describeShards(scale stamp.Scale) (shards []*pb.ShardStatus) {
	r.shards.mu.Lock()
	defer r.shards.mu.Unlock()
	for _, w := range r.shards.open {
		if w.since != 0 {
			shards = append(shards, &pb.ShardStatus{Kind: w.kind, Shard: uint32(w.shard), Took: int64(scale.Between(w.since, r.w.stamps.Now()))})
		}
	}
	return shards
}
