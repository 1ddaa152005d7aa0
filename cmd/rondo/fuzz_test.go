package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rondo-go/rondo/cmd/rondo/internal/launch"
	"github.com/rondo-go/rondo/internal/mesh"
)

// An event is refused by its flag's name, or is about workers that can exist and reads back from the way it is printed.
func FuzzEvents(f *testing.F) {
	f.Add("2@1s", "ALL @ 1 m", "5@500ms")
	f.Add("'1s'", "", "9223372036854775807@0")
	f.Add("0@1s", "-1@1s", "0@-1s")
	f.Fuzz(func(t *testing.T, add, term, kill string) {
		flags := runFlags{workers: 4, restarts: 1, adds: []string{add}, terms: []string{term}, kills: []string{kill}}
		events, err := flags.parseEvents()
		if err != nil {
			if !strings.HasPrefix(err.Error(), "--") {
				t.Fatalf("the error names no flag: %v", err)
			}
			return
		}
		started := flags.workers + flags.restarts
		for _, e := range events {
			parse := parseSignal
			if e.Action == launch.Add {
				parse = parseAddition
				started += e.Number
			} else if e.Number != launch.All && (e.Number < 0 || e.Number >= started) {
				t.Fatalf("%v is accepted in a job that starts %d workers", e, started)
			}
			_, value, _ := strings.Cut(e.String(), " ")
			if again, err := parseEach(e.Action, []string{value}, parse); err != nil || e.Delay < 0 || !slices.Equal(again, []launch.Event{e}) {
				t.Fatalf("%v is read back as %v, %v", e, again, err)
			}
		}
	})
}

// A size is refused by its flag's name, or is within the limit and reads back from its digits.
func FuzzSize(f *testing.F) {
	for _, text := range []string{"512", " 4k", "1.5 MiB", "8G", "9G", "1e9", "."} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		size, err := parseSize("-b", text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "-b ") {
				t.Fatalf("the error names no flag: %v", err)
			}
			return
		}
		if again, err := parseSize("-b", strconv.Itoa(size)); err != nil || again != size || size < 0 || size > maxSize {
			t.Fatalf("%q gives %d, and that gives %d, %v", text, size, again, err)
		}
	})
}

// The flags of rondo bench are refused, or give a bounded list of sizes that ascend from -b and stay within -e.
func FuzzSweep(f *testing.F) {
	f.Add("all_reduce", "0", "1M", "", 2, "sum", "float", "0", "avg")
	f.Add("Broadcast", "8", "4K", "1K", 0, "ALL", "all", " all", "3")
	f.Add("barrier", "8G", "8G", "", 1<<30, "xor", "bfloat16", "-1", "9")
	f.Fuzz(func(t *testing.T, collective, smallest, largest, step string, factor int, op, dtype, root, average string) {
		flags := benchFlags{
			smallest: smallest, largest: largest, step: step, adds: step != "", factor: factor,
			op: op, dtype: dtype, root: root, average: average, gpus: 1, iterations: 1,
		}
		sweep, err := flags.sweep(collective)
		if err != nil {
			return
		}
		least, _ := parseSize("-b", smallest)
		most, _ := parseSize("-e", largest)
		sizes := sweep.Sizes
		if len(sizes) == 0 || len(sizes) > maxSizes || !slices.IsSorted(sizes) || sizes[0] != least || slices.Max(sizes) > most || sweep.Root < 0 {
			t.Fatalf("%+v gives the root %d and the sizes %v", flags, sweep.Root, sizes)
		}
	})
}

// The arguments of rondo evict are refused, or give a list that fits a handshake and reads back from the way it is printed.
func FuzzReplicas(f *testing.F) {
	f.Add("3,1;1", "[4 5]")
	f.Add(`"2",`, "2147483648")
	f.Fuzz(func(t *testing.T, first, second string) {
		ids, err := parseReplicas([]string{first, second})
		if err != nil {
			return
		}
		if again, err := parseReplicas([]string{fmt.Sprint(ids)}); err != nil || !slices.Equal(again, ids) || len(ids) > mesh.MaxEvicted {
			t.Fatalf("%q and %q give %v, and that gives %v, %v", first, second, ids, again, err)
		}
	})
}
