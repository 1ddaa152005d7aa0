package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rondo-go/rondo/topology"
)

const algorithmsPage = "../../docs/algorithms.md"

var updatePictures = flag.Bool("update", false, "rewrite the output of rondo topology in "+algorithmsPage)

func tryTopology(args ...string) (string, error) {
	var out strings.Builder
	cmd := newTopologyCommand()
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetOut(&out)
	cmd.SetErr(&strings.Builder{})
	cmd.SetArgs(append([]string{}, args...))
	err := cmd.Execute()
	return out.String(), err
}

func showTopology(t *testing.T, args string) string {
	t.Helper()
	out, err := tryTopology(strings.Fields(args)...)
	if err != nil {
		t.Fatalf("rondo topology %s: %v", args, err)
	}
	return out
}

func TestTopologyOutput(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"-n 3 --algorithm ring --size 3KiB": `all-reduce of 3 KiB by ring, 3 ranks on 1 host

steps               4
messages            12
busiest rank sends  4 KiB (1.33 × the buffer)
all ranks send      12 KiB (4 × the buffer)

STEP  MESSAGES  BYTES  FROM→TO
1     3         3 KiB  0→1 1→2 2→0
2     3         3 KiB  0→1 1→2 2→0
3     3         3 KiB  0→1 1→2 2→0
4     3         3 KiB  0→1 1→2 2→0
`,
		"-n 1 --collective barrier": `barrier of 0 B by doubling (chosen by auto), 1 rank on 1 host

steps               0
messages            0
busiest rank sends  0 B
all ranks send      0 B
`,
		"-n 3 --per-host 2 --collective broadcast --root 1 --algorithm ring --size 5 --format mermaid": `---
title: broadcast of 5 B by ring, 3 ranks on 2 hosts
---
flowchart LR
  subgraph h0 [host 0]
  r0((0))
  r1((1))
  end
  subgraph h1 [host 1]
  r2((2))
  end
  r1 -->|"step 1: 5 B"| r2
  r2 -->|"step 2: 5 B"| r0
`,
		"-n 2 --algorithm ring --format graphviz": `digraph {
  label="all-reduce of 1 MiB by ring, 2 ranks on 1 host"
  labelloc=t
  rankdir=LR
  node [shape=circle]
  0
  1
  0 -> 1 [label="steps 1–2: 1 MiB"]
  1 -> 0 [label="steps 1–2: 1 MiB"]
}
`,
	} {
		if diff := cmp.Diff(want, showTopology(t, args)); diff != "" {
			t.Errorf("rondo topology %s (-want +got):\n%s", args, diff)
		}
	}
}

func TestTopologyMentions(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"-n 4 --algorithm halving --format dot":    `0 -> 1 [label="steps 1, 4: 1 MiB"]`,
		"-n 9 --algorithm ring":                    "7→8 …\n",
		"-n 1024 --algorithm tree":                 "steps               20\n",
		"-n 2 --per-host 9223372036854775807":      "2 ranks on 1 host",
		"-n 251 --algorithm tree --format mermaid": "r250 -->",
		"--help":                   "Examples:",
		"__complete --algorithm=":  "double-tree",
		"__complete --collective=": "reduce-shards",
		"__complete --format=":     "graphviz",
	} {
		if out := showTopology(t, args); !strings.Contains(out, want) {
			t.Errorf("rondo topology %s lacks %q:\n%.2000s", args, want, out)
		}
	}
}

// The checker counts steps and bytes in a way of its own.
func TestTopologyAgreesWithTheChecker(t *testing.T) {
	t.Parallel()
	for _, collective := range topology.Collectives() {
		for _, n := range []int{1, 2, 3, 7, 8, 13} {
			c := shownCall{perHost: 3, Spec: topology.Spec{Collective: collective, Ranks: n, Root: n / 2, Shards: 10}}
			for _, algorithm := range c.applicable()[1:] {
				c.Algorithm, _ = topology.ParseAlgorithm(algorithm)
				if got, want := tracedCost(t, c), checkedCost(t, c); got != want {
					t.Errorf("%s: got %+v, want %+v", c.title(), got, want)
				}
			}
		}
	}
}

func tracedCost(t *testing.T, c shownCall) topology.Cost {
	t.Helper()
	trace, err := traceCall(c)
	if err != nil {
		t.Fatal(err)
	}
	sent, total := make([]int, c.Ranks), 0
	for a := range trace.arrows() {
		if slices.ContainsFunc(a.hops, func(h hop) bool { return h.step == 0 }) {
			t.Errorf("%s: a message from %d to %d has no step", c.title(), a.from, a.to)
		}
		if c.Collective != topology.Barrier {
			sent[a.from], total = sent[a.from]+a.parts(), total+a.parts()
		}
	}
	return topology.Cost{Steps: trace.steps, Busiest: trace.buffers(slices.Max(sent)), Total: trace.buffers(total)}
}

func checkedCost(t *testing.T, c shownCall) (cost topology.Cost) {
	t.Helper()
	var err error
	schedules := make([]*topology.Schedule, c.Ranks)
	for rank := range schedules {
		if schedules[rank], err = topology.Build(c.Spec, c.layout(), rank); err != nil {
			t.Fatal(err)
		}
	}
	if cost, err = topology.Check(c.Spec, c.layout(), schedules); err != nil {
		t.Fatal(err)
	}
	return cost
}

func TestTopologyReadsFlagsAsTyped(t *testing.T) {
	t.Parallel()
	want := showTopology(t, "-n 5 --algorithm double-tree --size 1536 --format mermaid")
	got, err := tryTopology("-n5", "--algorithm", " Double_Tree", "--collective", "AllReduce", "--size", " 1.5 kib\r", "--format", "Mermaid ")
	if err != nil || got != want {
		t.Errorf("got %v and\n%s\nwant\n%s", err, got, want)
	}
}

func TestTopologyRefusesBadArguments(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"":                      "from 1 to 1024",
		"-n 1025":               "from 1 to 1024",
		"-n 4 ring":             `"ring"`,
		"-n 4 --algorithm star": "double-tree",
		"-n 4 --collective sum": "all-gather",
		"-n 4 --format png":     "text, mermaid, graphviz",
		"-n 4 --root 4":         "0 to 3",
		"-n 4 --per-host -1":    "--per-host",
		"-n 4 --shards -1":      "--shards",
		"-n 4 --size 9GiB":      "up to 8G",
		"-n 4 --size -1":        "up to 8G",
		"-n 4 --size 1,024":     "as in 512",
		"-n 4 --size MiB":       "as in 512",
		"-n 4 --collective broadcast --algorithm halving": "one of auto, ring, tree, double-tree, hierarchical, direct, leaders",
		"-n 23 --algorithm direct --format mermaid":       "at most 500 arrows",
		"-n 101 --algorithm direct --format graphviz":     "at most 10000 arrows",
	} {
		out, err := tryTopology(strings.Fields(args)...)
		if err == nil || !strings.Contains(err.Error(), want) || out != "" {
			t.Errorf("rondo topology %s: got error %v and output %q, want only an error with %q", args, err, out, want)
		}
	}
}

func TestTopologyExamplesRun(t *testing.T) {
	t.Parallel()
	text := newTopologyCommand().Example + readAlgorithmsPage(t)
	examples := regexp.MustCompile(`(?m)^ *rondo topology ([^|>\n]+)`).FindAllStringSubmatch(text, -1)
	if len(examples) == 0 {
		t.Fatal("found no examples")
	}
	for _, example := range examples {
		showTopology(t, example[1])
	}
}

// In the page, a comment that holds a command comes before a block that holds its output.
func TestDocsShowWhatTopologyPrints(t *testing.T) {
	page := readAlgorithmsPage(t)
	block := regexp.MustCompile("(?s)(<!-- rondo topology ([^\n]*) -->\n```\\w+\n).*?```")
	current := block.ReplaceAllStringFunc(page, func(text string) string {
		match := block.FindStringSubmatch(text)
		return match[1] + showTopology(t, match[2]) + "```"
	})
	for _, algorithm := range []string{"ring", "tree"} {
		if !regexp.MustCompile(fmt.Sprintf(`<!-- rondo topology .*%s --format mermaid -->`, algorithm)).MatchString(page) {
			t.Errorf("%s has no picture of %s", algorithmsPage, algorithm)
		}
	}
	if *updatePictures {
		if err := os.WriteFile(algorithmsPage, []byte(current), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(page, current); diff != "" {
		t.Errorf("%s is stale; run go test ./cmd/rondo -run Docs -update\n%s", algorithmsPage, diff)
	}
}

func readAlgorithmsPage(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile(algorithmsPage)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
