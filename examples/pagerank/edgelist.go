package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxTitle is the most lines that are taken for a title.
const maxTitle = 3

var (
	// word matches a name in quotes, a comment, or a bare name, which ends at a space, a comma or a semicolon.
	word   = regexp.MustCompile(`"(?:[^"]|"")*"|[#%].*|[^\s\pZ,;]+`)
	number = regexp.MustCompile(`^\d+$`)
	// listed matches a line whose first two names have a comma or a semicolon between them.
	listed = regexp.MustCompile(`^\s*("(?:[^"]|"")*"|[^\s,;"]+)\s*[,;]`)
	// heading matches the names that are usually given to the two columns.
	heading = regexp.MustCompile(`(?i)^(from|source|src)[ _]?(node)?[ _]?(id|name)?\n(to|target|dst|dest|destination)[ _]?(node)?[ _]?(id|name)?$`)
)

// readEdges reads a list of edges, one to a line: two names with spaces, tabs, a comma or a semicolon between them. A name
// that has one of those goes in double quotes. Comments begin with # or %, and the first line may be a heading such as
// "from,to".
func readEdges(text string) (graph, error) {
	text = strings.NewReplacer("\uFEFF", "", "\r\n", "\n", "\r", "\n").Replace(text)
	var edges []edge
	for i, line := range strings.Split(text, "\n") {
		names, err := splitLine(line)
		switch {
		case err != nil:
			return graph{}, fmt.Errorf("line %d: %w", i+1, err)
		case len(names) == 0:
		case len(names) != 2:
			return graph{}, fmt.Errorf("line %d: an edge is two names, not %.40q: begin a comment with #, and quote a name with spaces", i+1, names)
		case len(edges) == 0 && heading.MatchString(names[0]+"\n"+names[1]):
		case len(edges) == 0 && heading.MatchString(names[1]+"\n"+names[0]):
			return graph{}, fmt.Errorf("line %d: the columns are %q: put the source first", i+1, names)
		case len(edges) > 0 && edges[0].listed != listed.MatchString(line):
			return graph{}, fmt.Errorf("only one of lines %d and %d has a comma between its names: separate all alike, and quote a name with spaces", edges[0].line, i+1)
		default:
			edges = append(edges, edge{line: i + 1, from: names[0], to: names[1], listed: listed.MatchString(line)})
		}
	}
	return connect(edges)
}

type edge struct {
	line     int
	from, to string
	listed   bool
}

func (e edge) numbered() bool { return number.MatchString(e.from) && number.MatchString(e.to) }

func connect(edges []edge) (graph, error) {
	if len(edges) == 0 {
		return graph{}, errors.New("it has no edges: give two names on each line")
	}
	// Words above a list of nothing but numbers are more likely a title than an edge.
	first := slices.IndexFunc(edges, edge.numbered)
	if first > 0 && first <= maxTitle && !slices.ContainsFunc(edges[first:], func(e edge) bool { return !e.numbered() }) {
		return graph{}, fmt.Errorf("line %d looks like a heading, since the edges below are numbers: begin it with #, or else move it to the end", edges[0].line)
	}
	all := links{}
	for _, e := range edges {
		all.add(e.from, e.to)
	}
	return all.graph(), nil
}

func splitLine(line string) (names []string, err error) {
	for _, name := range word.FindAllString(line, -1) {
		switch {
		case name[0] == '#' || name[0] == '%':
			continue
		case !utf8.ValidString(name) || strings.ContainsRune(name, 0):
			return nil, errors.New("it is not UTF-8 text: save the file as that")
		case name[0] != '"':
		case len(name) == 1 || !strings.HasSuffix(name, `"`):
			return nil, fmt.Errorf("the quote in %s is not closed", name)
		default:
			name = strings.TrimSpace(strings.ReplaceAll(name[1:len(name)-1], `""`, `"`))
		}
		names = append(names, name)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" }), nil
}
