package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestEdgesReadTheSameHoweverTheyAreSaved(t *testing.T) {
	for name, text := range map[string]string{
		"clean":            "a b\nb c\nc a\na c\n",
		"tabs and spaces":  "  a\tb\nb   c \nc \t a\na\u00a0c",
		"CRLF and a BOM":   "\uFEFFa b\r\nb c\r\n\r\nc a\r\na c\r\n",
		"CR":               "a b\rb c\rc a\ra c\r",
		"comments":         "# From To\n% more\na b # the first\nb c\nc a\na c\n",
		"trailing commas":  "a,b,\nb, c,\n,,\nc ,a\na,c,\n",
		"a spreadsheet":    "\"Source\";\"Target\"\n\"a\";\"b\";\"\"\n\"b\";c\n\"c\";\"a\"\na;\"c\"\n",
		"a heading":        "from,to\na,b\nb,c\nc,a\na,c\n",
		"a longer heading": "source_name,target_name\na,b\nb,c\nc,a\na,c\n",
		"another order":    "a c\nc a\nb c\na b\na c\n",
	} {
		got, err := readEdges(text)
		if want := "{[a b c] [[1 2] [2] [0]]}"; err != nil || fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, %v; want %s", name, got, err, want)
		}
	}
}

func TestNamesMayHoldSeparatorsInQuotes(t *testing.T) {
	got, err := readEdges(`"New York, ""NY""" page#2`)
	if want := `["New York, \"NY\"" "page#2"]`; err != nil || fmt.Sprintf("%q", got.names) != want {
		t.Errorf("got %q, %v; want %s", got.names, err, want)
	}
}

func TestBadEdgesAreExplained(t *testing.T) {
	for text, phrase := range map[string]string{
		"":                         "no edges",
		"# nothing\n":              "no edges",
		"a b\nc\n":                 "line 2: an edge is two names",
		"a b 0.5\n":                `line 1: an edge is two names, not ["a" "b" "0.5"]`,
		"a \"b\n":                  "line 1: the quote",
		"\xff\xfea\x00 \x00b\x00":  "not UTF-8",
		"citing cited\n1 2\n2 3\n": "line 1 looks like a heading",
		"a,b\nNew York,\n":         "separate all alike",
		"to,from\na,b\n":           "put the source first",
	} {
		if _, err := readEdges(text); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%.20q gave %v, want %q", text, err, phrase)
		}
	}
}
