package collective

import (
	"maps"
	"slices"
	"sync"
)

// worldName finds the group of all replicas.
const worldName = "world"

// directory holds a replica's open groups that have names. Those of one name are listed from the oldest.
type directory struct {
	mu     sync.Mutex
	groups map[string][]*Group
}

func (d *directory) add(g *Group) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.groups == nil {
		d.groups = map[string][]*Group{}
	}
	d.groups[g.name] = append(d.groups[g.name], g)
}

func (d *directory) remove(g *Group) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if rest := slices.DeleteFunc(d.groups[g.name], func(other *Group) bool { return other == g }); len(rest) > 0 {
		d.groups[g.name] = rest
	} else {
		delete(d.groups, g.name)
	}
}

// Find returns the same replica's latest open group of a name.
func (g *Group) Find(name string) (*Group, error) {
	if g == nil {
		return nil, invalidf("rondo: FindGroup: the group is nil: give one that this replica is in")
	}
	d := &g.directory
	d.mu.Lock()
	defer d.mu.Unlock()
	if named := d.groups[name]; len(named) > 0 {
		return named[len(named)-1], nil
	}
	if name == worldName {
		return g.world, nil
	}
	known := append([]string{worldName}, slices.Sorted(maps.Keys(d.groups))...)
	return nil, invalidf("rondo: FindGroup: this replica has no open group %.128q: make it with NewGroup, or ask for one of %.128q",
		name, known[:min(len(known), 16)])
}
