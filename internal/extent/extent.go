// Package extent compares ranges of addresses, on the host or on a device, and
// keeps the open calls of a replica out of each other's buffers.
package extent

import (
	"cmp"
	"reflect"
	"slices"
)

// Extent is the addresses from Start up to, but not including, End.
type Extent struct{ Start, End uintptr }

// Of returns the addresses of a slice's elements. They stand for the slice only
// while something else keeps it alive.
func Of[T any](s []T) Extent {
	if len(s) == 0 {
		return Extent{}
	}
	start := reflect.ValueOf(&s[0]).Pointer()
	return Extent{start, start + uintptr(len(s))*reflect.TypeFor[T]().Size()}
}

// OfEach returns the extent of each buffer.
func OfEach(buffers [][]byte) []Extent {
	extents := make([]Extent, len(buffers))
	for i, buffer := range buffers {
		extents[i] = Of(buffer)
	}
	return extents
}

// Size counts bytes.
func (e Extent) Size() int { return int(e.End - e.Start) }

// Empty reports whether e has no bytes. Such an extent overlaps nothing.
func (e Extent) Empty() bool { return e.Start == e.End }

// Overlaps reports whether e and other share a byte.
func (e Extent) Overlaps(other Extent) bool {
	return max(e.Start, other.Start) < min(e.End, other.End)
}

// Contains reports whether every byte of inner is in e.
func (e Extent) Contains(inner Extent) bool {
	return inner.Empty() || e.Start <= inner.Start && inner.End <= e.End
}

// AnyOverlap reports whether any two of the extents share a byte.
func AnyOverlap(extents []Extent) bool {
	sorted := slices.DeleteFunc(slices.Clone(extents), Extent.Empty)
	slices.SortFunc(sorted, func(a, b Extent) int { return cmp.Compare(a.Start, b.Start) })
	for i := 1; i < len(sorted); i++ {
		if sorted[i].Start < sorted[i-1].End {
			return true
		}
	}
	return false
}
