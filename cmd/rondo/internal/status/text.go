package status

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
)

var stateTexts = map[string]string{
	"unknown":   "the worker is too busy to say more",
	"starting":  "the worker waits for the other founders, or to be admitted",
	"no-quorum": "the worker has no quorum",
	"changing":  "a view change is under way",
	"running":   "running",
}

// maxTransfers is how many waiting transfers the text lists. A program may have thousands open.
const maxTransfers = 32

// WriteText writes the report for a terminal.
func (r Report) WriteText(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if r.Via != "" {
		fmt.Fprintf(w, "The worker at %s is not a member yet, so one that is was asked.\n", plain(r.Via))
	}
	fmt.Fprintf(w, "Job %q at %s, epoch %d: %s\n", r.Job, plain(r.Asked), r.Epoch, stateTexts[r.State])
	table(w, "WORKER\tREPLICAS\tHEALTH\tTRANSPORT", r.Workers)
	table(w, "WAITING TO JOIN\tREPLICAS", r.Joiners)
	table(w, "EPOCH\tTIME\tCAUSE", r.Changes)
	table(w, "REPLICA\tLAST COMPLETED CALL\tGROUP\tAGO\tARRIVED LAST", r.Replicas)
	for _, replica := range r.Replicas {
		if r.Straggler != nil && replica.ID == *r.Straggler {
			fmt.Fprintf(w, "\nReplica %d causes most of the waiting: it arrived last %s.\n", replica.ID, replica.lateness())
		}
	}
	r.writeStuck(w)
	table(w, "REPLICA\tCOMPUTING\tFOR", r.Shards)
	if err := w.Flush(); err != nil {
		return err
	}
	_, err := io.WriteString(out, r.stacksText())
	return err
}

// table writes nothing if there are no rows.
func table[Row interface{ row() string }](w io.Writer, heading string, rows []Row) {
	if len(rows) > 0 {
		fmt.Fprintf(w, "\n%s\n", heading)
	}
	for _, r := range rows {
		fmt.Fprintln(w, r.row())
	}
}

func (r Report) writeStuck(w io.Writer) {
	var calls, transfers []Stuck
	for _, s := range r.Stuck {
		if s.Transfer == nil {
			calls = append(calls, s)
		} else {
			transfers = append(transfers, s)
		}
	}
	shown := transfers[:min(len(transfers), maxTransfers)]
	table(w, "GROUP\tCALL\tOPEN FOR\tWAITING\tWAITED FOR", calls)
	table(w, "GROUP\tTRANSFER\tOPEN FOR\tWAITING\tWAITED FOR", shown)
	if more := len(transfers) - len(shown); more > 0 {
		fmt.Fprintf(w, "and %d more, which --json lists\n", more)
	}
	for _, s := range shown {
		if t := s.Transfer; t != nil && t.ReceiverTag != nil {
			fmt.Fprintf(w, "\nThe tags differ: replica %d sends to replica %d with tag %d, and that waits for tag %d.\n", *t.From, t.To, t.Tag, *t.ReceiverTag)
		}
	}
}

func (w Worker) row() string {
	health := w.Health
	if w.SilentSeconds > 0 {
		health += fmt.Sprintf(" for %.1f s", w.SilentSeconds)
	}
	return fmt.Sprintf("%s\t%s\t%s\t%s", plain(w.Address), list(w.Replicas), health, cmp.Or(plain(w.Transport), "-"))
}

func (j Joiner) row() string { return fmt.Sprintf("%s\t%d", plain(j.Address), j.Replicas) }

func (c Change) row() string {
	return fmt.Sprintf("%d\t%s\t%s", c.Epoch, c.Time.Format(time.DateTime), plain(strings.Join(c.Causes, "; ")))
}

func (r Replica) row() string {
	if r.Last == nil {
		return fmt.Sprintf("%d\t-\t-\t-\t%s", r.ID, r.lateness())
	}
	return fmt.Sprintf("%d\t%d %s\t%s\t%.1f s\t%s", r.ID, r.Last.Call, plain(r.Last.What), plain(r.Last.Group), r.Last.SecondsAgo, r.lateness())
}

func (r Replica) lateness() string {
	if r.ArrivedLast == 0 {
		return "-"
	}
	return fmt.Sprintf("in %d of %d calls, by %.3f ms", r.ArrivedLast, r.Compared, r.LateSeconds*1000)
}

func (s Stuck) row() string {
	what := fmt.Sprintf("%d %s", s.Call, plain(s.What))
	awaited := cmp.Or(list(s.WaitingFor), "nobody")
	if s.Transfer != nil {
		what = plain(s.What)
		if s.Transfer.From == nil {
			awaited = "any member"
		}
	}
	return fmt.Sprintf("%s\t%s\t%.1f s\t%s\t%s", plain(s.Group), what, s.Seconds, list(s.Waiting), awaited)
}

func (s Shard) row() string {
	return fmt.Sprintf("%d\tshard %d of %s\t%.1f s", s.Replica, s.Shard, plain(s.Call), s.Seconds)
}

func (r Report) stacksText() string {
	var text strings.Builder
	add := func(title, stacks string) {
		if stacks != "" {
			fmt.Fprintf(&text, "\n=== Stacks of the worker at %s\n", plain(title))
		}
		for line := range strings.Lines(stacks) {
			line = strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    ")
			text.WriteString(plain(line) + "\n")
		}
	}
	add(r.Asked, r.Stacks)
	for _, w := range r.Workers {
		add(fmt.Sprintf("%s, with replicas %s", w.Address, list(w.Replicas)), w.Stacks)
	}
	return text.String()
}

// plain keeps a program's text from acting on the terminal or the table.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}

func list(ids []uint32) string {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = strconv.Itoa(int(id))
	}
	return strings.Join(texts, ",")
}
