package extent

import (
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/rondo-go/rondo/internal/property"
)

type user struct {
	use   Use
	claim Claim
}

func (u *user) Use() Use         { return u.use }
func (u *user) Describe() string { return "a call" }

func touches(a, b []Extent) bool {
	return slices.ContainsFunc(a, func(e Extent) bool { return slices.ContainsFunc(b, e.Overlaps) })
}

func clashes(a, b Use) bool {
	return touches(a.Writes, b.Writes) || touches(a.Writes, b.Reads) || touches(a.Reads, b.Writes)
}

func TestClaimsAgreeWithComparingEveryPair(t *testing.T) {
	extents := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Extent {
		start := uintptr(rapid.IntRange(0, 300).Draw(t, "start"))
		return Extent{start, start + uintptr(rapid.IntRange(0, 30).Draw(t, "size"))}
	}), 0, 2)
	property.Check(t, func(t *rapid.T) {
		var claims Claims
		var open []*user
		free := func(use Use, but *user) bool {
			return !slices.ContainsFunc(open, func(u *user) bool { return u != but && clashes(u.use, use) })
		}
		pick := func(t *rapid.T) int {
			if len(open) == 0 {
				t.Skip("no call is open")
			}
			return rapid.IntRange(0, len(open)-1).Draw(t, "call")
		}
		acquire := func(t *rapid.T) {
			u := &user{use: Use{extents.Draw(t, "reads"), extents.Draw(t, "writes")}}
			_, ok := claims.Acquire(&u.claim, u)
			if ok != free(u.use, nil) {
				t.Fatalf("Acquire gave %v", ok)
			}
			if ok {
				open = append(open, u)
			} else {
				claims.Release(&u.claim)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"acquire":       acquire,
			"acquire again": acquire,
			"extend": func(t *rapid.T) {
				u, writes := open[pick(t)], extents.Draw(t, "writes")
				_, ok := claims.Extend(&u.claim, writes)
				if ok != free(Use{Writes: writes}, u) {
					t.Fatalf("Extend gave %v", ok)
				}
				if ok {
					u.use.Writes = append(u.use.Writes, writes...)
				}
			},
			"release": func(t *rapid.T) {
				i := pick(t)
				claims.Release(&open[i].claim)
				claims.Release(&open[i].claim) // The second does nothing.
				open = slices.Delete(open, i, i+1)
			},
		})
		for _, u := range open {
			claims.Release(&u.claim)
		}
		if claims.only.Load() != nil || claims.reads != nil || claims.writes != nil {
			t.Fatal("something is still held")
		}
	})
}

func TestACallThatIsOpenAloneIsNeverLookedAt(t *testing.T) {
	var claims Claims
	var claim Claim
	var silent *user // Its Use would panic.
	allocations := testing.AllocsPerRun(100, func() {
		claims.Acquire(&claim, silent)
		claims.Release(&claim)
	})
	if allocations > 0 {
		t.Errorf("it made %v allocations", allocations)
	}
}

func depth(n *node) int {
	if n == nil {
		return 0
	}
	return 1 + max(depth(n.left), depth(n.right))
}

func TestTheTreesStayShallow(t *testing.T) {
	const calls = 1 << 14
	var claims Claims
	for i := range uintptr(calls) {
		u := &user{use: Use{Reads: []Extent{{0, 8}}, Writes: []Extent{{8 + i, 9 + i}}}}
		if _, ok := claims.Acquire(&u.claim, u); !ok {
			t.Fatalf("call %d was refused", i)
		}
	}
	if deepest := max(depth(claims.reads), depth(claims.writes)); deepest > 5*bits.Len(calls) {
		t.Errorf("%d calls made a tree %d deep", calls, deepest)
	}
}

func TestOnlyOneOfManyGoroutinesWritesAtATime(t *testing.T) {
	var claims Claims
	var writers atomic.Int32
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			for range 20_000 {
				u := &user{use: Use{Writes: []Extent{{0, 8}}}}
				if _, ok := claims.Acquire(&u.claim, u); ok {
					if writers.Add(1) > 1 {
						t.Error("two hold the same memory")
					}
					writers.Add(-1)
				}
				claims.Release(&u.claim)
			}
		})
	}
	all.Wait()
}
