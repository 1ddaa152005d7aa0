package topology

import "cmp"

const (
	// The default sizes of a chunk: large enough to make system calls few, or small enough to stay in cache.
	defaultChunk       = 512 << 10
	defaultChunkNearby = 256 << 10

	// A rank may pass over a whole block in one step, so blocks are small. One grows past usualBlock only to give each of
	// its many pieces minPiece, below which a message on a socket costs more than its bytes do.
	usualBlock = 2 << 20
	maxBlock   = 16 << 20
	minPiece   = 64 << 10

	// About so much of its buffers a call begins with under way, within the limits on depth: enough to fill a local
	// network, or little enough to stay in cache.
	inFlight       = 2 << 20
	inFlightNearby = 1 << 20
	minDepth       = 2
	maxDepth       = 16
	// maxInFlight bounds what a long pipeline adds to that.
	maxInFlight = 2 * maxBlock
)

// shape is what the size and the number of open blocks depend on. All ranks of a call have the same.
type shape struct {
	parts, widest int // as in [Schedule]
	slots         int // the most that any rank has in its [Relay]
	pipeline      int // how many blocks it takes to keep all hosts busy, if a rank holds each while others work on it
}

// whole is the shape of an algorithm that sends each block in one piece.
func whole(*census) shape { return shape{parts: 1, widest: 1} }

// partEach is the shape of one that cuts a block into a part for each rank.
func partEach(c *census) shape { return shape{parts: c.ranks, widest: 1} }

// block returns the size of a block, at which the longest message is about one chunk. The cost model and the executor
// both get their sizes here.
func (s shape) block(chunk int, nearby bool) int {
	usual, limit := defaultChunkNearby, usualBlock
	if !nearby {
		usual = defaultChunk
		limit = min(max(max(s.parts, s.slots)*minPiece, usualBlock), maxBlock)
	}
	chunk = min(cmp.Or(max(chunk, 0), usual), maxBlock)
	size := min(int64(chunk)*int64(s.parts)/int64(max(s.widest, 1)), int64(limit/max(s.slots, 1)))
	return max(int(size), 1)
}

// Blocks returns the size of the blocks that a call's buffers are cut into, and how many a rank begins with open.
//
// A block is a multiple of unit, and its longest message is about chunk bytes. A chunk of 0 suits that to the links:
// nearby says that all ranks share memory. buffers counts the rank's inputs or its outputs, whichever are more, and
// bears only on depth.
func (s *Schedule) Blocks(chunk, unit, buffers int, nearby bool) (size, depth int) {
	unit = max(unit, 1)
	size = max(shape{parts: s.Parts, widest: s.Widest, slots: s.mostSlots}.block(chunk, nearby)/unit, 1) * unit
	window := inFlight
	if nearby {
		window = inFlightNearby
	}
	open := max(buffers, len(s.Slots), 1)
	depth = min(max(window/size/open, minDepth), maxDepth)
	return size, max(depth, min(s.pipeline, maxInFlight/size/open))
}
