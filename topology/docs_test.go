// The largest schedules take gigabytes under the race detector, which has
// nothing to find here.

//go:build !race

package topology

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const docsPage = "../docs/internals/schedules.md"

var update = flag.Bool("update", false, "rewrite the computed tables in "+docsPage)

func TestDocsMatchTheSchedules(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile(docsPage)
	if err != nil {
		t.Fatal(err)
	}
	page := string(data)
	page = withTable(t, page, "applies", appliesTable())
	page = withTable(t, page, "choices", choicesTable())
	page = withTable(t, page, "costs", costsTable(t))
	if *update {
		if err := os.WriteFile(docsPage, []byte(page), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(string(data), page); diff != "" {
		t.Errorf("%s is stale; run go test ./topology -run Docs -update\n%s", docsPage, diff)
	}
}

// withTable replaces what lies between a pair of markers. The first row is the heading.
func withTable(t *testing.T, page, name string, rows [][]string) string {
	t.Helper()
	begin, end := "<!-- "+name+" -->\n", "<!-- /"+name+" -->"
	before, rest, _ := strings.Cut(page, begin)
	_, after, ok := strings.Cut(rest, end)
	if !ok {
		t.Fatalf("%s lacks the markers for the %s table", docsPage, name)
	}
	var table strings.Builder
	for _, row := range slices.Insert(rows, 1, slices.Repeat([]string{"---"}, len(rows[0]))) {
		table.WriteString("| " + strings.Join(row, " | ") + " |\n")
	}
	return before + begin + table.String() + end + after
}

func appliesTable() [][]string {
	rows := [][]string{slices.Concat([]string{"Collective"}, algorithmNames[Ring:])}
	for c, ms := range methods {
		row := make([]string, len(algorithmNames))
		row[0] = Collective(c).String()
		for _, m := range ms {
			row[m.algorithm] = "yes"
			if m.reorders {
				row[m.algorithm] = "commuting"
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func choicesTable() [][]string {
	rows := [][]string{{"Ranks", "Layout", "4 B", "4 KiB", "256 KiB", "4 MiB", "64 MiB"}}
	add := func(name string, layout Layout, shared bool) {
		layout.Sockets = !shared
		n := len(layout.Host)
		row := []string{fmt.Sprint(n), name}
		for _, bytes := range []int64{4, 4 << 10, 256 << 10, 4 << 20, 64 << 20} {
			row = append(row, Choose(Spec{Ranks: n}, layout, bytes).String())
		}
		rows = append(rows, row)
	}
	for _, n := range []int{2, 4, 7} {
		add("one host, shared memory", oneHost(n), true)
		add("one host, sockets", oneHost(n), false)
	}
	for _, shape := range [][2]int{{1, 2}, {1, 8}, {2, 2}, {2, 8}, {1, 1000}} {
		add(fmt.Sprintf("one host, %d × %d replicas", shape[0], shape[1]), workersOf(shape[0]*shape[1], shape[1]), true)
	}
	add("8 hosts of 8", hostsOf(64, 8), true)
	add("8 hosts of 12", hostsOf(96, 12), true)
	add("100 hosts of 1", hostsOf(100, 1), true)
	return rows
}

func costsTable(t *testing.T) [][]string {
	t.Helper()
	rows := [][]string{slices.Concat([]string{"Ranks"}, algorithmNames[Ring:])}
	for _, n := range []int{2, 3, 4, 7, 8, 16, 64, 100, 256, 1024} {
		row := []string{fmt.Sprint(n)}
		for _, a := range Algorithms()[Ring:] {
			if a == oneShot && n > 256 {
				row = append(row, "") // Its million messages are slow to prove.
				continue
			}
			cost := proven(t, Spec{Algorithm: a, Ranks: n}, hostsOf(n, 8))
			row = append(row, fmt.Sprintf("%d / %.3g / %.0f", cost.Steps, cost.Busiest, cost.Total))
		}
		rows = append(rows, row)
	}
	return rows
}
