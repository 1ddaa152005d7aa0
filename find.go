package rondo

// FindGroup returns the open group that the caller made by giving [NewGroup] that name, or the latest if there are
// several. Failing that, "world" names the group of all replicas. g is any group of the caller's.
//
// It asks no other member. An unknown name is an [ErrInvalid], as is that of a group which only others have made.
func FindGroup(g *Group, name string) (*Group, error) {
	found, err := g.core().Find(name)
	return wrap(found), publicError(err)
}
