package agree

import "sort"

// runs is a set of numbers, as the ascending bounds of its runs: the first number
// of each, and the one after its last. So it is short both when one member of a
// job goes and when all do.
type runs []uint32

// add puts in a number that is greater than all before it.
func (r *runs) add(number uint32) {
	if last := len(*r) - 1; last >= 0 && (*r)[last] == number {
		(*r)[last]++
		return
	}
	*r = append(*r, number, number+1)
}

func (r runs) has(number uint32) bool {
	boundsPassed := sort.Search(len(r), func(i int) bool { return r[i] > number })
	return boundsPassed%2 == 1
}
