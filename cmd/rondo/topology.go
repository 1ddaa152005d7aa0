package main

import (
	"bufio"
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rondo-go/rondo/topology"
)

// maxShownRanks bounds time and memory, which grow with the square of the ranks.
const maxShownRanks = 1024

var (
	algorithmNames  = names(topology.Algorithms())
	collectiveNames = names(topology.Collectives())
)

// topologyFlags holds the flags of "rondo topology" as they were typed.
type topologyFlags struct {
	ranks, perHost, root, shards        int
	algorithm, collective, size, format string
}

func newTopologyCommand() *cobra.Command {
	var flags topologyFlags
	cmd := &cobra.Command{
		Use:   "topology -n N [flags]",
		Short: "Print or draw the schedule of a collective",
		Long: fmt.Sprintf(`Topology prints the steps and bytes of one call among N ranks, or draws who
sends to whom. The figures are computed from the schedule: no job is started.

A message is in step 1 if it waits for no other, and otherwise one step after
the last that it waits for. Bytes are payload, without headers.

N is at most %d. A Mermaid drawing has at most %d arrows, and a Graphviz one %d.`,
			maxShownRanks, maxMermaidArrows, maxGraphvizArrows),
		Example: `  # The steps and bytes of a ring of four.
  rondo topology -n 4 --algorithm ring

  # What auto chooses for 64 MiB on 8 hosts of 12 ranks.
  rondo topology -n 96 --per-host 12 --size 64MiB

  # A broadcast tree, to paste into Markdown.
  rondo topology -n 8 --collective broadcast --algorithm tree --format mermaid

  # Two hosts, as a picture.
  rondo topology -n 8 --per-host 4 --algorithm hierarchical --format graphviz | dot -Tsvg > hosts.svg`,
		DisableFlagsInUseLine: true,
		Args:                  cobra.NoArgs,
		ValidArgsFunction:     cobra.NoFileCompletions,
		RunE:                  flags.run,
	}
	flags.register(cmd)
	return cmd
}

func (f *topologyFlags) register(cmd *cobra.Command) {
	set := cmd.Flags()
	set.IntVarP(&f.ranks, "ranks", "n", 0, fmt.Sprintf("a group of `N` ranks, from 1 to %d", maxShownRanks))
	set.StringVar(&f.algorithm, "algorithm", "auto", "the algorithm's `NAME`: "+strings.Join(algorithmNames, ", "))
	set.StringVar(&f.collective, "collective", "all-reduce", "the collective's `NAME`: "+strings.Join(collectiveNames, ", "))
	set.StringVar(&f.size, "size", "1MiB", "the `BYTES` in the buffer, or in each where there is one for each rank")
	set.IntVar(&f.perHost, "per-host", 0, "put `N` ranks on each host (default all on one)")
	set.IntVar(&f.root, "root", 0, "the `RANK` at the root of a broadcast, reduce, gather or scatter")
	set.IntVar(&f.shards, "shards", 0, "give reduce-shards `N` shards (default one for each rank)")
	set.StringVar(&f.format, "format", "text", "the output's `NAME`: "+strings.Join(scheduleFormats, ", "))
	complete(cmd, map[string][]string{
		"ranks": nil, "size": nil, "per-host": nil, "root": nil, "shards": nil,
		"algorithm": algorithmNames, "collective": collectiveNames, "format": scheduleFormats,
	})
}

func (f *topologyFlags) run(cmd *cobra.Command, _ []string) error {
	format, err := parseScheduleFormat(f.format)
	if err != nil {
		return err
	}
	call, err := f.call()
	if err != nil {
		return err
	}
	t, err := traceCall(call)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(cmd.OutOrStdout())
	if err := format(out, t); err != nil {
		return err
	}
	return out.Flush()
}

func (f *topologyFlags) check() error {
	switch {
	case f.ranks < 1 || f.ranks > maxShownRanks:
		return fmt.Errorf("give -n a number of ranks from 1 to %d", maxShownRanks)
	case f.perHost < 0:
		return fmt.Errorf("--per-host %d: give 1 or more", f.perHost)
	case f.root < 0 || f.root >= f.ranks:
		return fmt.Errorf("--root %d: the ranks are numbered 0 to %d", f.root, f.ranks-1)
	case f.shards < 0:
		return fmt.Errorf("--shards %d: give 1 or more", f.shards)
	}
	return nil
}

func (f *topologyFlags) call() (c shownCall, err error) {
	if err := f.check(); err != nil {
		return c, err
	}
	c.Spec = topology.Spec{Ranks: f.ranks, Root: f.root, Shards: cmp.Or(f.shards, f.ranks)}
	c.perHost = min(cmp.Or(f.perHost, f.ranks), f.ranks)
	if c.Algorithm, err = topology.ParseAlgorithm(f.algorithm); err != nil {
		return c, fmt.Errorf("--algorithm: %w", err)
	}
	if c.Collective, err = topology.ParseCollective(f.collective); err != nil {
		return c, fmt.Errorf("--collective: %w", err)
	}
	if c.size, err = parseSize("--size", f.size); err != nil {
		return c, err
	}
	if c.Collective == topology.Barrier {
		c.size = 0
	}
	return c, c.choose()
}

// A shownCall is a call with one rank in each worker.
type shownCall struct {
	topology.Spec
	perHost int
	size    int
	chosen  bool // the algorithm is auto's choice
}

func (c *shownCall) hosts() int { return (c.Ranks-1)/c.perHost + 1 }

func (c *shownCall) layout() topology.Layout {
	hosts := make([]int, c.Ranks)
	for rank := range hosts {
		hosts[rank] = rank / c.perHost
	}
	return topology.Layout{Host: hosts}
}

// choose settles on an algorithm. Unlike a job, it refuses one that does not
// apply, since the user has asked to see that very one.
func (c *shownCall) choose() error {
	choice := topology.Choose(c.Spec, c.layout(), int64(c.size))
	c.chosen = c.Algorithm == topology.Auto
	if !c.chosen && choice != c.Algorithm {
		return fmt.Errorf("there is no %v schedule for %v: give --algorithm one of %s",
			c.Algorithm, c.Collective, strings.Join(c.applicable(), ", "))
	}
	c.Algorithm = choice
	return nil
}

func (c *shownCall) applicable() []string {
	fit, spec := []topology.Algorithm{topology.Auto}, c.Spec
	for _, spec.Algorithm = range topology.Algorithms() {
		if _, err := topology.Build(spec, topology.Layout{}, 0); err == nil {
			fit = append(fit, spec.Algorithm)
		}
	}
	return names(fit)
}
