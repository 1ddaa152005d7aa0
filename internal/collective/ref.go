package collective

// A Ref is a group as a rondo.Group holds it. Embedding one lets Rondo's other packages reach the group, with no method
// that programs could call.
type Ref struct{ group *Group }

// RefTo returns the Ref of a group.
func RefTo(g *Group) Ref { return Ref{g} }

func (r *Ref) ref() *Ref { return r }

// Of returns the group behind a *rondo.Group that is not nil.
func Of(g interface{ ref() *Ref }) *Group { return g.ref().group }

// GroupOf returns the group of a Ref. It is a function so that embedding adds no method.
func GroupOf(r Ref) *Group { return r.group }
