package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

var (
	// word matches a name in quotes, a comment, or a bare name, which ends at a space, a comma or a semicolon.
	word = regexp.MustCompile(`"(?:[^"]|"")*"|[#%].*|[^\s\pZ,;]+`)
	// heading matches the names that are usually given to the two columns.
	heading = regexp.MustCompile(`(?i)^(from|source|src)[ _]?(node)?[ _]?(id)?\n(to|target|dst|dest|destination)[ _]?(node)?[ _]?(id)?$`)
)

// readEdges reads a list of edges, one to a line: two names with spaces, tabs, a comma or a semicolon between them. A name
// that has one of those goes in double quotes. Comments begin with # or %, and the first line may be a heading such as
// "from,to".
func readEdges(r io.Reader) (graph, error) {
	all := links{}
	lines := bufio.NewScanner(r)
	number := 1
	for ; lines.Scan(); number++ {
		names, err := splitLine(strings.TrimPrefix(lines.Text(), "\uFEFF"))
		switch {
		case err != nil:
			return graph{}, fmt.Errorf("line %d: %w", number, err)
		case len(names) == 0:
		case len(names) != 2:
			return graph{}, fmt.Errorf("line %d: an edge is two names, not %q: begin a comment with #, and quote a name with spaces", number, names)
		case len(all) > 0 || !heading.MatchString(strings.Join(names, "\n")):
			all.add(names[0], names[1])
		}
	}
	if err := lines.Err(); err != nil {
		return graph{}, fmt.Errorf("line %d: %w", number, err)
	}
	if len(all) == 0 {
		return graph{}, errors.New("it has no edges: give two names on each line")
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
