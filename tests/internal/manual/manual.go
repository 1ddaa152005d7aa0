// Package manual reads the pages of Rondo's manual for the tests that check them.
package manual

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// Read returns the text of a file, or fails the test.
func Read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// A Block is a fenced block of a Markdown page.
type Block struct {
	// Language is the first word after the opening fence. Label is the rest of
	// that line, which readers of the rendered page do not see.
	Language, Label string
	// Line is the number of the page's line on which Text begins.
	Line int
	Text string
}

var fenced = regexp.MustCompile("(?ms)^ *```(\\w*) *([^\n]*)\n(.*?)^ *```$")

// Blocks returns the fenced blocks of the page at a path, in order.
func Blocks(t testing.TB, path string) []Block {
	t.Helper()
	page := Read(t, path)
	var blocks []Block
	for _, at := range fenced.FindAllStringSubmatchIndex(page, -1) {
		blocks = append(blocks, Block{
			Language: page[at[2]:at[3]],
			Label:    page[at[4]:at[5]],
			Line:     1 + strings.Count(page[:at[6]], "\n"),
			Text:     page[at[6]:at[7]],
		})
	}
	return blocks
}
