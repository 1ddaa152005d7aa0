package topology

// byRank reports whether the collective has a buffer for each rank. These may
// differ in length, so blocks are not cut into parts.
func (c Collective) byRank() bool {
	return c == AllGather || c == Gather || c == Scatter || c == ReduceScatter || c == AllToAll
}

// combines reports whether the collective has an op.
func (c Collective) combines() bool {
	return c == AllReduce || c == Reduce || c == ReduceScatter || c == ReduceShards || c.scans()
}

func (c Collective) scans() bool { return c == Scan || c == ExclusiveScan }

// buffers returns how many inputs a rank has, and how many outputs it fills.
func (s Spec) buffers(rank int) (inputs, outputs int) {
	root := 0
	if rank == s.Root {
		root = 1
	}
	switch s.Collective {
	case Broadcast:
		return root, 1 - root
	case Reduce:
		return 1, root
	case AllGather:
		return 1, s.Ranks
	case Gather:
		return 1, root * s.Ranks
	case Scatter:
		return root * s.Ranks, 1
	case ReduceScatter:
		return s.Ranks, 1
	case AllToAll:
		return s.Ranks, s.Ranks
	case ExclusiveScan:
		return 1, min(rank, 1)
	case ReduceShards:
		return len(s.shardInputs(rank)), 1
	default:
		return 1, 1
	}
}

// contributions is one input from each of the ranks lo to hi-1.
type contributions struct{ lo, hi, input int }

// wanted returns what belongs in one output of a rank. A [Barrier] and
// [ReduceShards] are not described this way.
func (s Spec) wanted(rank, output int) contributions {
	switch s.Collective {
	case Broadcast:
		return contributions{s.Root, s.Root + 1, 0}
	case AllGather, Gather:
		return contributions{output, output + 1, 0}
	case Scatter:
		return contributions{s.Root, s.Root + 1, rank}
	case ReduceScatter:
		return contributions{0, s.Ranks, rank}
	case AllToAll:
		return contributions{output, output + 1, rank}
	case Scan:
		return contributions{0, rank + 1, 0}
	case ExclusiveScan:
		return contributions{0, rank, 0}
	default:
		return contributions{0, s.Ranks, 0}
	}
}

func (c contributions) include(o origin) bool {
	return c.lo <= o.rank && o.rank < c.hi && o.input == c.input
}
