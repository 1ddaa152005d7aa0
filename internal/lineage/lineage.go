// Package lineage tells which processes this one descends from. Variables are inherited by every descendant, so they
// alone cannot say which launcher started a process, or whether its parent has used them already.
package lineage

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// maxDepth ends a walk that reused process numbers have led in a circle.
const maxDepth = 64

// A Process is an ancestor of this one.
type Process struct {
	ID int
	// Title is the first word of its command line as the kernel has it, which a daemon may replace with a description.
	Title string
}

// Ancestors lists the parent first. Where there is no /proc, that is the only one, and it has no title.
func Ancestors() []Process {
	var found []Process
	for id := os.Getppid(); id > 0 && len(found) < maxDepth; id = parentOf(id) {
		title, _, _ := strings.Cut(read(id, "cmdline"), "\x00")
		found = append(found, Process{id, title})
	}
	return found
}

// parentOf returns 0 if there is none to be seen.
func parentOf(id int) int {
	_, rest, _ := strings.Cut(read(id, "status"), "\nPPid:")
	line, _, _ := strings.Cut(rest, "\n")
	parent, _ := strconv.Atoi(strings.TrimSpace(line))
	return parent
}

func read(id int, file string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", id, file))
	return string(text)
}
