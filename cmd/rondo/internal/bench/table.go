package bench

import (
	"fmt"
	"strconv"
)

const (
	leftColumns   = "%12v %12v %9v %7v"
	timingColumns = " %11v %8v %8v %7v"
)

// Heading is the top of the table that has the row.
func (r Row) Heading() string {
	names := fmt.Sprintf(timingColumns, "time", "algbw", "busbw", "#wrong")
	units := fmt.Sprintf(timingColumns, "(us)", "(GB/s)", "(GB/s)", "")
	root := ""
	if r.Root != 0 {
		root = fmt.Sprint(", with root ", r.Root)
	}
	return fmt.Sprintf("# %s on %d ranks%s\n#%71s%36s\n#%s\n#%s\n", r.Collective, r.Ranks, root, "out-of-place", "in-place",
		fmt.Sprintf(leftColumns, "size", "count", "type", "redop")+names+names,
		fmt.Sprintf(leftColumns, "(B)", "(elements)", "", "")+units+units)
}

// String is the row as a line of the table.
func (r Row) String() string {
	return " " + fmt.Sprintf(leftColumns, r.Size, r.Count, r.Type, r.Op) + r.OutOfPlace.columns() + r.InPlace.columns()
}

func (t *Timing) columns() string {
	if t == nil {
		return fmt.Sprintf(timingColumns, "N/A", "N/A", "N/A", "N/A")
	}
	wrong := "N/A"
	if t.Wrong != nil {
		wrong = strconv.FormatInt(*t.Wrong, 10)
	}
	return fmt.Sprintf(" %11.2f %8.2f %8.2f %7s", t.Microseconds, t.AlgBW, t.BusBW, wrong)
}

// Wrong counts the row's wrong elements.
func (r Row) Wrong() (count int64) {
	for _, t := range []*Timing{r.OutOfPlace, r.InPlace} {
		if t != nil && t.Wrong != nil {
			count += *t.Wrong
		}
	}
	return count
}
