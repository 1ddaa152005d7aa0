package main

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

// A list of edges is refused, or gives a graph whose edges all end at a vertex, whichever way its lines end.
func FuzzEdges(f *testing.F) {
	f.Add("from,to\n\"a b\",c\nc;\"a b\" # back\n")
	f.Add("\uFEFF% title\n1 2\n2\t3")
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ReplaceAll(text, "\r", "")
		g, err := readEdges(text)
		if again, errAgain := readEdges(strings.ReplaceAll(text, "\n", "\r\n")); !reflect.DeepEqual(again, g) || fmt.Sprint(errAgain) != fmt.Sprint(err) {
			t.Fatalf("it gives %v, %v, and with CRLF %v, %v", g, err, again, errAgain)
		}
		for _, targets := range g.edges {
			for _, to := range targets {
				if to < 0 || to >= len(g.names) {
					t.Fatalf("an edge of %v ends at %d", g, to)
				}
			}
		}
	})
}
