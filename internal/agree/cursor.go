package agree

// cursor searches one list of peers again and again, as their answers come in. Each
// search begins where the last one ended, so an answer does not cost a look at all
// that came before it.
type cursor int

// finds reports whether pick holds for any of the peers.
func (c *cursor) finds(peers []*peer, pick func(*peer) bool) bool {
	for range peers {
		if pick(peers[*c]) {
			return true
		}
		if *c++; int(*c) == len(peers) {
			*c = 0
		}
	}
	return false
}
