package rondo

// Result says who took part in a call. It is the same on every member, its
// slices are read-only, and it may gain fields.
//
// A call that fails on every member still gives Epoch and Lost, unless it was
// cancelled; the next call then reports the loss.
type Result struct {
	// Epoch names the membership that the call ended in. Among the calls of
	// one group, or the transfers of one pair and tag, it only ever grows.
	Epoch uint64
	// Contributors are those whose input is in the result, in rank order.
	Contributors []ID
	// Lost died since the group's previous call. A clean exit is not a loss.
	Lost []ID
	// Joined were admitted by this [Sync].
	Joined []ID
}
